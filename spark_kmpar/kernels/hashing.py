"""Stateless randomness: a row's coins depend on its values and the seed, never on where the row lies."""

import numpy as np

from spark_kmpar.kernels.jit import kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def _mix(bits: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def _cell_hash(bits: np.uint64, column: int) -> np.uint64:
    """Zero for 0.0 and -0.0, so that sparse and dense forms of a row hash alike."""
    mixed = _mix(bits + _GOLDEN * np.uint64(column + 1))
    return mixed if bits << np.uint64(1) else np.uint64(0)


@kernel
def hash_dense_rows(points: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(points)):
        total = np.uint64(points.shape[1])
        for column in range(points.shape[1]):
            total += _cell_hash(np.float64(points[row, column]).view(np.uint64), column)
        out[row] = total


@kernel
def hash_sparse_rows(indptr: np.ndarray, indices: np.ndarray, bits: np.ndarray, width: int, out: np.ndarray) -> None:
    for row in range(len(out)):
        total = np.uint64(width)
        for entry in range(indptr[row], indptr[row + 1]):
            total += _cell_hash(bits[entry], indices[entry])
        out[row] = total


@kernel
def toss_coins(hashes: np.ndarray, salt: np.uint64, out: np.ndarray) -> None:
    """A uniform number strictly between 0 and 1 for each hash."""
    for row in range(len(hashes)):
        out[row] = (np.int64(_mix(hashes[row] ^ salt) >> np.uint64(12)) + 0.5) * 2.0**-52
