"""The rents of the disclosure file. To know a flat's group must not be to know its rent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from guidebuilder.arrays import Floats, Indices, Mask
from guidebuilder.audit.coarsening import classes, round_edges
from guidebuilder.survey.writing import number_text

# Ours: the width of the finest classes, and the largest share of a group's rents that a band may hold, in €/m².
_STEP, _BAND, _SHARE = 0.1, 0.5, 2 / 3
_NO_RENT, _WITHHELD = -1, -2


@dataclass(frozen=True)
class Rents:
    """`codes` has each row's class between the `edges`."""

    edges: Floats
    codes: Indices

    @classmethod
    def of(cls, rents: Floats, counted: Mask, least: int) -> Self:
        edges = round_edges(rents[counted], _STEP, least)
        return cls(edges, classes(rents, edges))

    def mixed(self, groups: Sequence[Indices], counted: Mask) -> Iterator[tuple[Indices, Indices]]:
        """Groups with their classes in order. One whose rents are alike, as on one estate, joins its neighbours.

        Where the rents of all the groups together are alike, joining does not help, and its rents are withheld.
        """
        hopeless = self._alike(self._tally(np.concatenate(groups), counted))
        starts: list[int] = []
        tallies: list[Indices] = []
        alike: list[bool] = []
        for at, group in enumerate(groups):
            starts.append(at)
            tallies.append(self._tally(group, counted))
            alike.append(self._alike(tallies[-1]))
            while not hopeless and len(starts) > 1 and any(alike[-2:]):
                starts.pop()
                tallies[-2:] = [tallies[-2] + tallies[-1]]
                alike[-2:] = [self._alike(tallies[-1])]
        for start, end, withheld in zip(starts, [*starts[1:], None], alike, strict=True):
            rows = np.concatenate(groups[start:end])
            yield rows, np.full(len(rows), _WITHHELD) if withheld else np.sort(self.codes[rows])

    def cells(self, codes: Indices, withheld: str) -> tuple[pa.Array, pa.Array]:
        """Where each class starts, and what it stays under."""
        bounds = number_text(np.r_[np.nan, self.edges, np.nan], ",")
        start, end = (bounds.take(pa.array(codes + step, mask=codes <= _NO_RENT)) for step in (0, 1))
        return pc.if_else(codes == _WITHHELD, withheld, start), pc.if_else(codes == _WITHHELD, withheld, end)

    def _tally(self, rows: Indices, counted: Mask) -> Indices:
        """How many of the flats have a rent below each class, and last how many have one."""
        codes = self.codes[rows[counted[rows]]]
        return np.bincount(codes[codes != _NO_RENT] + 1, minlength=len(self.edges) + 2).cumsum()

    def _alike(self, tally: Indices) -> bool:
        return bool((tally[self._past_band] - tally[:-1]).max() > _SHARE * tally[-1])

    @cached_property
    def _past_band(self) -> Indices:
        """For each class, the first later one that does not end within the band which starts with it."""
        ends = self.edges.searchsorted(np.r_[-np.inf, self.edges] + _BAND + _STEP / 2)
        return np.asarray(np.maximum(ends, np.arange(len(ends)) + 1))
