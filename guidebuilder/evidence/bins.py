"""Histograms that may be published."""

from itertools import pairwise

import numpy as np

from guidebuilder import law
from guidebuilder.arrays import Floats
from guidebuilder.records import Figure, Record


class Bin(Record):
    start: Figure
    end: Figure
    count: int


def histogram(values: Floats, about: int = 30) -> tuple[Bin, ...]:
    """Bins of a round width. One with too few flats is joined to the next."""
    values = np.round(values, 9)
    rough = max(float(np.ptp(values)), 1e-6) / about
    magnitude = 10 ** np.floor(np.log10(rough))
    width = next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude >= rough)
    cell = np.floor(np.round(values / width, 6)).astype(np.intp)
    cell = np.minimum(cell, max(int(np.ceil(np.round(values.max() / width, 6))) - 1, cell.min()))  # top edge included
    running = np.concatenate([[0], np.bincount(cell - cell.min()).cumsum()])
    cuts = [0]
    for edge in range(1, len(running) - 1):
        if min(running[edge] - running[cuts[-1]], running[-1] - running[edge]) >= law.MIN_PUBLIC_FLATS:
            cuts.append(edge)
    return tuple(
        Bin(start=(cell.min() + a) * width, end=(cell.min() + b) * width, count=running[b] - running[a])
        for a, b in pairwise([*cuts, len(running) - 1])
    )
