"""The Dataset: validated rows, and one map-reduce over their blocks. Every algorithm is written against it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from operator import add
from typing import Generic, TypeVar

from spark_kmpar.data.block import Block, PackedBlock, Problems
from spark_kmpar.data.moments import Moments
from spark_kmpar.data.repeats import Repeats
from spark_kmpar.data.space import Basis, Space
from spark_kmpar.data.store import Store, merged
from spark_kmpar.errors import InputError

Result = TypeVar("Result")

INPUT_CHANGED = (
    "The input changed between passes: Spark lost cached rows and read different ones in their place. "
    "Write the input to a file or table first, or checkpoint it, and fit on that."
)


@dataclass
class PassCounter:
    count: int = 1  # the survey


@dataclass(frozen=True)
class Dataset:
    store: Store
    rows: int  # valid input rows, repeats and weightless rows included
    distinct: int  # distinct rows that have weight
    moments: Moments  # in the input's units
    repeats: Repeats
    checksum: int
    problems: Problems  # the rows that were skipped
    space: Space = field(default_factory=Space)
    passes: PassCounter = field(default_factory=PassCounter)
    driver_bytes: int = 0  # what the driver may take over of the rows in a smaller form
    given_basis: Basis | None = None  # for logs and categories

    @property
    def basis(self) -> Basis:
        return self.given_basis or Basis(self.moments)

    @property
    def dimension(self) -> int:
        return len(self.moments.origin)

    @property
    def total_weight(self) -> float:
        return self.moments.weight

    @property
    def skipped_rows(self) -> int:
        return self.problems.total()

    def in_space(self, space: Space) -> "Dataset":
        """The same rows, with distances measured in `space`."""
        return replace(self, space=space)

    def map_reduce(self, mapper: Callable[[Block], Result], merge: Callable[[Result, Result], Result] = add) -> Result:
        """One pass. `mapper` sees each block; `merge` gets results in any order, and may reuse its first argument.

        Both are pickled for Spark, so they must not refer to the Dataset. A result's size must not grow with rows.
        """
        self.passes.count += 1
        outcome = self.store.fold(
            partial(_map_blocks, mapper=mapper, merge=merge, space=self.space), partial(_merge_checked, merge=merge)
        )
        if outcome is None or outcome.checksum % 2**64 != self.checksum:
            raise InputError(INPUT_CHANGED)
        return outcome.result


@dataclass
class _Checked(Generic[Result]):
    result: Result
    checksum: int


def _merge_checked(a: _Checked, b: _Checked, merge: Callable[[Result, Result], Result]) -> _Checked:
    return _Checked(merge(a.result, b.result), a.checksum + b.checksum)


def _map_blocks(
    blocks: Iterable[PackedBlock],
    mapper: Callable[[Block], Result],
    merge: Callable[[Result, Result], Result],
    space: Space,
) -> _Checked | None:
    results = (_Checked(mapper(Block(block, space)), block.checksum()) for block in blocks if len(block))
    return merged(results, partial(_merge_checked, merge=merge))
