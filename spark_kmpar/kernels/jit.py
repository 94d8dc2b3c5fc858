"""The one way kernels are compiled."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from importlib import resources
from typing import Any

import numba

from spark_kmpar.kernels.target import BYTE_PRODUCT, CPU, FEATURES, TRIPLE, VECTOR_BYTES

_ALWAYS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def _build_id() -> str:
    """Stands for all that goes into machine code. numba itself watches only the file that defines a kernel."""
    digest = hashlib.sha256(f"{TRIPLE} {CPU} {FEATURES} {VECTOR_BYTES} {BYTE_PRODUCT}".encode())
    for source in sorted(resources.files(__package__).iterdir(), key=lambda file: file.name):
        if source.name.endswith(".py"):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


_BUILD_ID = _build_id()


def _compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def compile_on_first_call(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(**_ALWAYS, **options)(function)
        # numba names its cache files after the function. With their own names, builds that share a folder never mix.
        function.__qualname__ += f"_{_BUILD_ID}"
        with suppress(RuntimeError):  # a read-only install with no home folder compiles in each process
            compiled.enable_caching()
        return compiled

    return compile_on_first_call


kernel = _compiler()
# Sums may be reordered, which lets them use vector instructions. NaN and infinity keep their meaning.
summing_kernel = _compiler(fastmath={"reassoc", "contract"})
