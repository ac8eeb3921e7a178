"""Which rents were dropped (§ 12 Abs. 3 MsV), in classes that give no single rent away."""

from itertools import pairwise

import numpy as np

from guidebuilder import law
from guidebuilder.arrays import Floats, Indices
from guidebuilder.records import Record

_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


class Classed(Record):
    """The rents in `classes` neighbouring classes."""

    classes: int
    count: int


def rent_edges(used: Floats) -> tuple[float, ...]:
    """Whole euros per m² that divide the rents used. The classes at both ends are open."""
    return tuple(np.unique(np.quantile(used, _QUANTILES).round()).tolist())


def classed(rents: Floats, edges: tuple[float, ...]) -> tuple[Classed, ...]:
    """Too few rents are joined to their neighbours, since a hidden count would follow from the total."""
    if len(rents) < law.MIN_PUBLIC_FLATS:
        return ()
    counts = np.bincount(np.searchsorted(edges, rents.round(9), side="right"), minlength=len(edges) + 1)
    first, last = map(int, np.flatnonzero(counts)[[0, -1]])
    inner = (Classed(classes=b - a, count=counts[first:][a:b].sum()) for a, b in joined(counts[first : last + 1]))
    empty = Classed(classes=1, count=0)
    return (*[empty] * first, *inner, *[empty] * (len(edges) - last))


def joined(counts: Indices) -> list[tuple[int, int]]:
    """Runs of neighbouring classes, each with enough flats to be published."""
    running, cuts = np.concatenate([[0], counts.cumsum()]), [0]
    for edge in range(1, len(counts)):
        if min(running[edge] - running[cuts[-1]], running[-1] - running[edge]) >= law.MIN_PUBLIC_FLATS:
            cuts.append(edge)
    return list(pairwise([*cuts, len(counts)]))
