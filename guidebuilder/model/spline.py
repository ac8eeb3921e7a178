"""Natural cubic regression splines: the function space and penalty of mgcv's `bs="cr"`."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from guidebuilder.arrays import Floats


@dataclass(frozen=True)
class SplineBasis:
    """A straight line, then curves whose integrated squared second derivatives form an identity matrix.

    A row of `heights` or `bends` is one function's value or second derivative at the knots.
    """

    knots: Floats
    heights: Floats
    bends: Floats

    @classmethod
    def at_quantiles(cls, distinct: Floats, size: int) -> Self:
        """Knots at evenly spaced quantiles of the sorted distinct values."""
        size = min(size, len(distinct))
        knots = np.interp(np.linspace(0, len(distinct) - 1, size), np.arange(len(distinct)), distinct)
        length = knots[-1] - knots[0]
        places = (knots - knots[0]) / length
        gaps = places[1:] - places[:-1]
        # The second derivative is a sum of hat functions on the inner knots; `gram` holds their inner products.
        gram = np.eye(size - 2) * (gaps[:-1] + gaps[1:]) / 3 + np.eye(size - 2, k=-1) * gaps[1:] / 6
        root = np.linalg.cholesky(gram)
        heights, bends = np.zeros((2, size - 1, size))
        bends[1:, 1:-1] = np.linalg.inv(root) / length**2
        # Integrating twice gives the heights. Taking the straight line out of them keeps the fit well conditioned.
        heights[1:, 2:] = (root.T.cumsum(axis=1) * gaps[1:]).cumsum(axis=1)
        line = places - places.sum() / size
        heights -= (heights @ line / (line @ line))[:, None] * line
        heights[0] = places
        return cls(knots, heights, bends)

    def shifted(self, amounts: Floats) -> Self:
        return type(self)(self.knots, self.heights + amounts[:, None], self.bends)

    def __call__(self, x: Floats) -> Floats:
        """A row per function. Beyond the outer knots each goes on straight, which only validation uses."""
        inside = np.clip(x, self.knots[0], self.knots[-1])
        left = np.minimum(self.knots.searchsorted(inside, side="right"), len(self.knots) - 1) - 1
        gap = np.diff(self.knots)[left]
        beyond = (x - inside) / gap
        b = (inside - self.knots[left]) / gap
        a = 1 - b
        values: Floats = (
            self.heights[:, left] * (a - beyond)
            + self.heights[:, left + 1] * (b + beyond)
            + self.bends[:, left] * ((a**3 - a - beyond * (3 * a**2 - 1)) * gap**2 / 6)
            + self.bends[:, left + 1] * ((b**3 - b + beyond * (3 * b**2 - 1)) * gap**2 / 6)
        )
        return values
