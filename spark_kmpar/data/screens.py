"""Screens: cheap products that rule out nearly all centers of a dense row, so that float64 has little to decide."""

from typing import NamedTuple

import numpy as np

from spark_kmpar.data.byte_centers import MOST_COLUMNS, ByteScreen, Units
from spark_kmpar.data.matrix import read_only, squared_norms
from spark_kmpar.kernels import dense

_PROBES = 16  # the centers that are looked at to choose a screen

_CLEAR_GAP = 16  # rounding errors between a center and its neighbour
_MOST_BLURRED = 0.15  # beyond this share of near ties, settling them costs more than a float64 product
_BYTE_ERROR = 0.06  # the usual slack of the 8-bit bound, relative to |x|²
_ROUNDING: dict[type, float] = {np.int8: 2.0**-22, np.float32: 2.0**-23, np.float64: 2.0**-50}  # for each column

FloatCenters = tuple[np.ndarray, float, np.ndarray, np.ndarray, float]


class Frame(NamedTuple):
    """Where and how finely rows are screened. It decides how many centers must be measured, never a label."""

    origin: np.ndarray
    precision: type[np.number]


def choose_frame(centers: np.ndarray) -> Frame:
    """Around the centers' median, in the narrowest type that tells them apart and pays.

    The choice is the same on every CPU, since it decides how close a runner-up's bound is.
    """
    (count, width), probes = centers.shape, read_only(centers[:: 1 + len(centers) // _PROBES])
    origin = median_of(probes)
    if count <= _PROBES:
        return Frame(origin, np.float32)
    distances = np.empty((len(probes), count))
    dense.distances_from_few(probes, centers, distances)
    gaps, norms = np.partition(distances, 1, axis=1)[:, 1], squared_norms(probes - origin)
    measured = np.count_nonzero(distances <= (gaps + _BYTE_ERROR * norms)[:, None]) / len(probes)
    if width <= MOST_COLUMNS and byte_work(count, width, measured) < count * (width + 2):
        return Frame(origin, np.int8)
    blurred = gaps < _CLEAR_GAP * _rounding(width, np.float32) * norms
    return Frame(origin, np.float64 if blurred.mean() > _MOST_BLURRED else np.float32)


def byte_work(count: int, width: float, measured: float) -> float:
    """A row's time in the 8-bit screen, as so many float32 multiply-adds, if `measured` centers get through it."""
    return count * (0.4 * width + 20) + measured * (8 * width + 300) + 2000


def median_of(points: np.ndarray) -> np.ndarray:
    """An origin that far outliers do not drag from the bulk."""
    return np.sort(points, axis=0)[len(points) // 2]


def scale_for(points: np.ndarray, origin: np.ndarray) -> float:
    """Brings the points' largest value, measured from `origin`, to 1."""
    return 1.0 / min(max(dense.largest_offset(points, origin) or 1.0, 1e-150), 1e150)


def lay_out(centers: np.ndarray, frame: Frame) -> ByteScreen | FloatCenters:
    """The centers as a kernel reads them: moved to the frame's origin, scaled to about 1, and in panels."""
    (origin, precision), (count, width) = frame, centers.shape
    scale, keep = scale_for(centers, origin), 1.0 - _rounding(width, precision)
    if precision is np.int8:
        return ByteScreen(centers, Units(origin, scale, keep))
    moved = np.zeros((count + -count % dense.CENTERS_PER_STEP, width))
    np.subtract(centers, origin, out=moved[:count])
    moved *= scale
    norms = squared_norms(moved)
    norms[count:] = np.inf
    panels = moved.reshape(-1, dense.CENTERS_PER_STEP, width).transpose(0, 2, 1).astype(precision, order="C")
    panels *= -2
    return origin, scale, panels, (norms * keep).astype(precision).reshape(-1, dense.CENTERS_PER_STEP), keep


def _rounding(width: int, precision: type[np.number]) -> float:
    """The worst error of |x|² + |c|² - 2x·c, relative to |x|² + |c|².

    In float64 it covers the direct sum's too. For bytes it is that of the float32 terms of their bound.
    """
    return (width + 8) * _ROUNDING[precision]
