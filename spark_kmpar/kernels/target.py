"""The CPU that numba compiles for. With NUMBA_CPU_NAME or NUMBA_CPU_FEATURES, that is not the one it runs on."""

from numba.core.registry import cpu_target

TRIPLE, CPU, FEATURES = cpu_target.target_context.codegen().magic_tuple()

# Sized so that four running sums and their operands fit in the vector registers. Kernels have it compiled in, and
# their callers size scratch space by it, so all machines that share machine code must agree on it.
NARROW, WIDE = 64, 256
VECTOR_BYTES = WIDE if "+avx512f" in FEATURES.split(",") else NARROW

# The instructions that multiply bytes, best first, by the CPU features that they need.
_BY_FEATURE = {
    "avx512vnni": "vpdpbusd.512",
    "avx512bw": "pmaddubsw.512",
    "avxvnni": "vpdpbusd.256",
    "avx2": "pmaddubsw.256",
    "dotprod": "sdot.128",
}
# LLVM lists no features for Apple's CPUs, which all have the dot product.
_FEATURES = ["+dotprod"] if CPU.startswith("apple-m") else FEATURES.split(",")
BYTE_PRODUCTS = [*(name for needs, name in _BY_FEATURE.items() if f"+{needs}" in _FEATURES), "portable.128"]
BYTE_PRODUCT = BYTE_PRODUCTS[0]
