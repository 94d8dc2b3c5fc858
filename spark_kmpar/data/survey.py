"""The first pass over packed blocks: what is there, what was invalid, and which rows repeat."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from operator import add

import numpy as np

from spark_kmpar.data.block import PackedBlock, Problems
from spark_kmpar.data.matrix import as_floats
from spark_kmpar.data.moments import Moments
from spark_kmpar.data.repeats import MOST_LISTED_REPEATS, Repeats, Tally
from spark_kmpar.data.store import Store, merged

MOST_FEATURES = 1 << 25  # the moments are dense, whatever the rows are
_PARTITIONS_PER_TALLY = 4


@dataclass
class Survey:
    widths: Counter[int] = field(default_factory=Counter)  # valid rows, by their length
    problems: Problems = field(default_factory=Counter)
    moments: Moments | None = None  # None if no row has weight
    distinct: int = 0  # distinct rows that have weight
    repeats: Repeats | None = field(default_factory=Repeats)  # None if there are too many to list
    checksum: int = 0
    nbytes: int = 0
    largest_partition: int = 0  # in bytes
    blocks: list[PackedBlock] | None = field(default_factory=list)  # all of them, if they are small enough

    def __add__(self, other: "Survey") -> "Survey":
        widths = self.widths + other.widths
        repeats = None if self.repeats is None or other.repeats is None else self.repeats + other.repeats
        return Survey(
            widths=widths,
            problems=self.problems + other.problems,
            moments=merged([self.moments, other.moments], add) if len(widths) == 1 else None,
            distinct=self.distinct + other.distinct,
            repeats=_if_few(repeats),
            checksum=(self.checksum + other.checksum) % 2**64,
            nbytes=self.nbytes + other.nbytes,
            largest_partition=max(self.largest_partition, other.largest_partition),
            blocks=None if self.blocks is None or other.blocks is None else self.blocks + other.blocks,
        )


def take_survey(store: Store, collect_bytes: int = 0) -> Survey:
    """One job. Blocks come along if every partition is within its share of `collect_bytes`."""
    tallies = -(-store.partitions // _PARTITIONS_PER_TALLY)
    tallies = max(1, tallies, min(store.partitions, store.slots))
    split = partial(_survey_partition, tallies=tallies, collect_bytes=collect_bytes // max(1, store.partitions))
    pieces = store.shuffled(split, tallies)
    survey = pieces.fold(_count_repeats, add)
    pieces.release()
    return survey or Survey()


def _if_few(repeats: Repeats | None) -> Repeats | None:
    return repeats if repeats is not None and len(repeats.hashes) <= MOST_LISTED_REPEATS else None


def _survey_block(block: PackedBlock) -> Survey:
    survey = Survey(problems=block.problems)
    if len(block):
        weights = block.all_weights()
        survey.widths[block.values.shape[1]] = block.row_count()
        if weights.any() and block.values.shape[1] <= MOST_FEATURES:
            with np.errstate(over="ignore", invalid="ignore"):  # the Dataset reports an overflow
                survey.moments = Moments.of(as_floats(block.values), weights)
        survey.checksum, survey.nbytes = block.checksum(), block.nbytes
    return survey


def _survey_partition(blocks: Iterable[PackedBlock], tallies: int, collect_bytes: int) -> Iterator[tuple[int, object]]:
    survey, hashes, kept = Survey(), [], []
    for block in blocks:
        survey += _survey_block(block)
        hashes.append(Tally.of(block))
        if len(block) and survey.nbytes <= collect_bytes:
            kept.append(block)
    survey.largest_partition = survey.nbytes
    survey.blocks = kept if survey.nbytes <= collect_bytes else None
    yield survey.checksum % tallies, survey
    yield from Tally.combined(hashes).split(tallies)


def _count_repeats(items: Iterable[Survey | Tally]) -> Survey:
    survey, tallies = Survey(), []
    for item in items:
        if isinstance(item, Tally):
            tallies.append(item)
        else:
            survey += item
    tally = Tally.combined(tallies)
    return survey + Survey(distinct=len(tally.hashes), repeats=_if_few(tally.repeats()))
