"""The best of a few runs, for work so short that one run would mostly measure the warming up."""

from collections.abc import Callable
from typing import Any

from contenders import Run, timed


def fastest(action: Callable[[], Any], patience: float = 2.5) -> Run:
    """Runs again unless the first run took over `patience` seconds, and a third time if both were quick."""
    runs = [timed(action)]
    for limit in (patience, patience / 5):
        if sum(run.seconds for run in runs) < limit:
            runs.append(timed(action))
    return min(runs, key=lambda run: run.seconds)
