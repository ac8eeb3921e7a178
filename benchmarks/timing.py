"""One way to time everything."""

from collections.abc import Callable
from statistics import median
from timeit import repeat


def seconds(task: Callable[[], object], runs: int) -> float:
    """The median of `runs`, after one run that loads code and fills caches. With 0, that first run alone."""
    first, *others = repeat(task, number=1, repeat=runs + 1)
    return median(others or [first])
