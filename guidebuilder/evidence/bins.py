"""Histograms that may be published."""

import numpy as np

from guidebuilder.arrays import Floats, round_width
from guidebuilder.records import Figure, Record
from guidebuilder.sample.dropped import joined

_ABOUT = 30  # bins


class Bin(Record):
    start: Figure
    end: Figure
    count: int


def histogram(values: Floats, reach: tuple[float, float] = (np.inf, -np.inf)) -> tuple[Bin, ...]:
    """Bins of a round width. One with too few flats is joined to the next, and the outer ones cover `reach`."""
    values = np.round(values, 9)
    width = round_width(max(float(np.ptp(values)), 1e-6) / _ABOUT)
    cell = np.floor(np.round(values / width, 6)).astype(np.intp)
    cell = np.minimum(cell, max(int(np.ceil(np.round(values.max() / width, 6))) - 1, cell.min()))  # top edge included
    counts = np.bincount(cell - cell.min())
    edges = (cell.min() + np.arange(len(counts) + 1.0)) * width
    edges[0], edges[-1] = min(edges[0], reach[0]), max(edges[-1], reach[1])
    return tuple(Bin(start=edges[a], end=edges[b], count=counts[a:b].sum()) for a, b in joined(counts))
