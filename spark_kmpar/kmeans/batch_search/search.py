"""Mini-batch steps on hash ranges of the rows, and moves of the least useful centers to where a split gains most.

The running means, removal costs and long axes follow e-means (Bessa et al., 2026). The moves are those of Fritzke's
breathing k-means, as in the driver's search.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from spark_kmpar.data.batches import Batching, in_batches
from spark_kmpar.data.byte_rows import ByteRows
from spark_kmpar.data.dataset import Dataset
from spark_kmpar.data.matrix import unit_rows
from spark_kmpar.data.sampling import derive_seed, generator
from spark_kmpar.errors import counted
from spark_kmpar.kmeans.batch_search.groups import CenterGroups
from spark_kmpar.kmeans.batch_search.recipe import Recipe
from spark_kmpar.kmeans.batch_search.seeds import Outlook, Seeds
from spark_kmpar.kmeans.batch_search.state import Prospects, RunningMeans
from spark_kmpar.kmeans.batch_search.step import sum_rows
from spark_kmpar.kmeans.settings import Settings
from spark_kmpar.progress import set_status


def search_all_rows(data: Dataset, seeds: Seeds, outlook: Outlook, settings: Settings) -> tuple[np.ndarray, float, str]:
    """The centers, in the Dataset's space; their cost, as the last batch estimates it; and what was done."""
    random, units, k = generator(settings.seed, "search on all rows"), outlook.units, len(seeds.points)
    recipe, salt = (
        Recipe.of(data.distinct, k, settings.effort, outlook.has_clusters),
        derive_seed(settings.seed, "batches"),
    )
    batching = Batching(recipe.batches, min(recipe.batches, recipe.steps), recipe.most_tasks, salt)
    means, prospects = RunningMeans(seeds.points, seeds.weights, random), Prospects(seeds.points.shape, random)
    groups, cost, moves = CenterGroups(outlook.test_rows, seeds.points, units), outlook.cost, 0
    as_centers: Callable[[np.ndarray], np.ndarray] = unit_rows if settings.is_cosine else np.asarray
    with in_batches(data, batching, units) as batches:
        for step, number in enumerate(recipe.batch_order(random)):
            set_status(f"search: step {step + 1} of {recipe.steps}, cost about {cost:.6g}")
            index = groups.index(as_centers(means.values), recipe.slack(step))
            if not step:
                losses = seeds.weights * index.nearest(ByteRows.of(seeds.points, seeds.weights, units)).runner_up
                # The first step judges no center, so batch 0 next comes when all others have been seen.
                own_batches = np.zeros(k, np.intp) if seeds.hashes is None else batching.numbers(seeds.hashes)
                prospects.expect(losses, own_batches)
            may_move = recipe.moves_centers(step)
            axes = prospects.coarse_axes[: k if may_move else 0]
            sums = batches[number].map_reduce(partial(sum_rows, index=index, k=k, axes=axes))
            if sums is None or not sums.weights.any():
                continue
            cost = sums.cost / float(sums.weights.sum()) * data.total_weight
            if may_move:
                prospects.add(sums, means.values, recipe.decay(step), number)
            means.add(sums, recipe.decay(step), recipe.is_closing(step))
            if may_move:
                donors, moved, shifts = prospects.best_moves(recipe)
                means.split(donors, moved, shifts)
                groups.follow(donors, moved)
                moves += len(moved)
            del sums  # as large as two sets of centers
    data.passes.count += round(recipe.steps / recipe.batches)
    done = f"{recipe.steps:,} steps on 1/{recipe.batches:,} of the rows each, {counted(moves, 'center')} moved"
    return as_centers(means.result), cost, done
