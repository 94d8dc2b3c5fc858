"""From a method's name to the trees that compete on all rows."""

from collections.abc import Callable

from spark_kmpar.data.sampling import generator
from spark_kmpar.threads import map_threads
from spark_kmpar.trees.expand import expanded
from spark_kmpar.trees.greedy import ex_greedy, ex_shallow, imm
from spark_kmpar.trees.grid import refined_grid
from spark_kmpar.trees.per_dimension import per_dimension
from spark_kmpar.trees.problem import Problem
from spark_kmpar.trees.refit import Fitted
from spark_kmpar.trees.sampling import thinned
from spark_kmpar.trees.search import search
from spark_kmpar.trees.settings import TreeSettings
from spark_kmpar.trees.tree import Tree

Method = Callable[[Problem], Tree]

PUBLISHED: dict[str, Method] = {
    "imm": imm,
    "ex-greedy": ex_greedy,
    "ex-shallow": ex_shallow,
    "exkmc": imm,  # and then expanded
    "per-dimension": per_dimension,
    "refined-grid": refined_grid,
}

_SEARCH_ROWS, _SEARCH_ROWS_PER_CLUSTER = 3000, 250
_WORK_ON_ALL_ROWS, _WORK_ON_A_SAMPLE = 8e8, 2e8  # about nanoseconds; beside a sample, the passes need their time
_MANY = 100  # centers, at which the first trees have taken half of that time
_WORTH_IT_ALL = 0.08  # where the price is closer to 1, there is less to gain, and the search is shorter
_MOST_ROUNDS, _ROUNDS_WORK = 12, 3e7  # of the refit on the whole sample


def fit_trees(problem: Problem, settings: TreeSettings) -> list[Tree]:
    """One tree for a published method. "auto" lets its rivals run beside its own, so that it never loses to them."""
    max_leaves = settings.leaves_for(len(problem.centers))
    if settings.method == "refined-grid":
        return [refined_grid(problem)]
    if settings.method != "auto":
        return [expanded(PUBLISHED[settings.method](problem), problem, max_leaves)]

    objective, is_expanded = problem.rows.metric.objective, max_leaves > len(problem.centers)
    methods: list[Method] = [ex_shallow, ex_greedy]
    methods += [imm] * (is_expanded or not objective.is_k_means) + [per_dimension] * objective.manhattan
    problem.prepare()
    trees = list(map_threads(lambda method: method(problem), methods))
    rivals = list(map_threads(lambda tree: expanded(tree, problem, max_leaves), trees))
    if objective.is_rooted:  # refits lower a sum, and this cost is none
        return [*rivals, refined_grid(problem)]

    own = _searched(trees, problem, settings)
    if is_expanded:
        own = _settled([expanded(own.tree, own.problem, max_leaves), *rivals], problem)
    tree = own.tree.renamed(clusters=problem.matched(own.tree, own.leaves))
    return [tree.without_idle_cuts(), *rivals]


def _searched(starts: list[Tree], problem: Problem, settings: TreeSettings) -> Fitted:
    """Searches on a few thousand rows, which is enough to tell a good shape, and refits the outcome on all of them."""
    fewer = thinned(problem, max(_SEARCH_ROWS, _SEARCH_ROWS_PER_CLUSTER * len(problem.centers)), settings.seed)
    start, floor = _settled(starts, fewer), fewer.least_costs.sum()
    if settings.effort and start.cost > floor > 0:
        work = _WORK_ON_ALL_ROWS if problem.rows.is_whole else _WORK_ON_A_SAMPLE / (1 + len(problem.centers) / _MANY)
        budget = settings.effort * work * min(1.0, (start.cost / floor - 1) / _WORTH_IT_ALL)
        found = search(start, fewer, budget, settings.effort, generator(settings.seed, "tree search"))
        return _settled([found, start.tree], problem)
    return start if fewer is problem else _settled([start.tree], problem)


def _settled(trees: list[Tree], problem: Problem) -> Fitted:
    """The cheapest of the trees, refitted."""
    best = min((Fitted.of(tree, problem.rows, problem.centers) for tree in trees), key=lambda fitted: fitted.cost)
    if best.cost <= problem.least_costs.sum():  # a lower cost would only lead away from the model's clusters
        return best
    ranked = problem.rows.ranked
    round_work = 1 + best.tree.depths[best.leaves].sum() * len(ranked) + len(best.tree.cuts) * len(ranked.values)
    return best.settled(int(min(max(_ROUNDS_WORK // round_work, 1), _MOST_ROUNDS)))
