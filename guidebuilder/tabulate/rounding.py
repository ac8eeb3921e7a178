"""Rounds table values, and keeps note of those that another machine might round the other way."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

import numpy as np

from guidebuilder.arrays import Floats
from guidebuilder.guide.rounding import rounded

# A share of the last printed digit: a thousandth of a cent, for a value in euros.
EDGE_WIDTH = 1e-3

Role = Literal["base", "surcharge", "lower", "upper"]


@dataclass(frozen=True)
class Edge:
    """A value all but midway between two printed ones. `cell` counts through the table that has these `features`."""

    role: Role
    features: tuple[str, ...]
    cell: int
    value: float
    decimals: int

    @property
    def distance(self) -> float:
        """From the midpoint, as a share of the last printed digit."""
        return abs(self.value * 10.0**self.decimals % 1 - 0.5)

    @property
    def other(self) -> Decimal:
        """The neighbour that it is not rounded to."""
        own, step = _usual(self.value, self.decimals), Decimal(10) ** -self.decimals
        return own + (step if self.value > own else -step)


@dataclass(frozen=True)
class Rounding:
    """A build turns no edge. An audit turns those that the archive's machine rounded the other way.

    An edge is known by its unrounded value, so it is turned wherever the same table is computed again.
    """

    turned: frozenset[Edge] = frozenset()
    met: list[Edge] = field(default_factory=list, compare=False)

    def __call__(self, role: Role, features: tuple[str, ...], values: Floats, decimals: int) -> list[Decimal | None]:
        """NaN stands for a cell that is not printed."""
        printed = [None if np.isnan(value) else _usual(value, decimals) for value in values.tolist()]
        for cell in np.flatnonzero(np.abs(values * 10.0**decimals % 1 - 0.5) <= EDGE_WIDTH).tolist():
            self.met.append(edge := Edge(role, features, cell, float(values[cell]), decimals))
            if edge in self.turned:
                printed[cell] = edge.other
        return printed


def _usual(value: float, decimals: int) -> Decimal:
    """Nine decimals first, so that an exact half stays one despite binary fractions."""
    return rounded(round(value, 9), decimals)
