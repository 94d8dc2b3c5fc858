import numpy as np
import pytest
from scipy import sparse

from spark_kmpar.trees.tree import NONE, Cut, grow, route_all


def random_tree(random, leaves):
    def decide(count):
        if count == 1:
            return 0
        left = int(random.integers(1, count))
        return Cut(int(random.integers(6)), float(random.integers(-4, 5)) / 2, left, count - left)

    return grow(leaves, decide)


def walked(tree, rows):
    leaves, margins = [], np.tile([-np.inf, np.inf], (len(tree), 1))
    for row in rows:
        node = 0
        while node != NONE and tree.feature[node] != NONE:
            value = row[tree.feature[node]]
            if value <= tree.threshold[node]:
                margins[node, 0], node = max(margins[node, 0], value), node + 1
            elif value > tree.threshold[node]:
                margins[node, 1], node = min(margins[node, 1], value), tree.right[node]
            else:
                node = NONE
        leaves.append(node)
    return leaves, margins


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("count", [0, 1, 63, 64, 65, 700])
def test_batches_reach_the_leaves_and_margins_of_a_walk_row_by_row(count, form):
    random = np.random.default_rng(count)
    rows = (2 * random.normal(size=(count, 7))).round(1)
    odd = random.random(rows.shape) < 0.03
    rows[odd] = random.choice([np.nan, np.inf, -np.inf], odd.sum())
    trees = [random_tree(random, leaves) for leaves in (60, 1, 2, 9)]
    for tree, (leaves, margins) in zip(trees, route_all(trees, form(rows)), strict=True):
        expected_leaves, expected_margins = walked(tree, rows)
        assert leaves.tolist() == expected_leaves
        np.testing.assert_array_equal(margins, expected_margins)
