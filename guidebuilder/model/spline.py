"""Natural cubic regression splines: the function space and penalty of mgcv's `bs="cr"`."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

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
        ranks = np.arange(size) * (len(distinct) - 1) / (size - 1)
        knots = np.interp(ranks, np.arange(len(distinct), dtype=np.float64), distinct)
        length = knots[-1] - knots[0]
        places = (knots - knots[0]) / length
        gaps = places[1:] - places[:-1]
        heights, bends = np.zeros((2, size - 1, size))
        if inner := size - 2:
            # The second derivative is a sum of hat functions on the inner knots; `gram` holds their inner products.
            gram = np.zeros((inner, inner))
            gram.flat[:: inner + 1], gram.flat[1 :: inner + 1] = (gaps[:-1] + gaps[1:]) / 3, gaps[1:-1] / 6
            root, _ = dpotrf(gram)
            bends[1:, 1:-1] = dtrtri(root)[0].T / length**2
            heights[1:, 2:] = (root.cumsum(axis=1) * gaps[1:]).cumsum(axis=1)  # integrated twice
        # Taking the straight line out of the heights keeps the fit well conditioned.
        line = places - places.sum() / size
        heights -= (heights @ line / (line @ line))[:, None] * line
        heights[0] = places
        return cls(knots, heights, bends)

    def shifted(self, amounts: Floats) -> Self:
        return type(self)(self.knots, self.heights + amounts[:, None], self.bends)

    def __call__(self, x: Floats) -> Floats:
        """A row per function. Beyond the outer knots each goes on straight, which only validation uses."""
        knots, size = self.knots, len(self.knots)
        inside = np.minimum(np.maximum(x, knots[0]), knots[-1])
        left = knots[1:-1].searchsorted(inside, side="right")
        gap = (knots[1:] - knots[:-1]).take(left)
        beyond = (x - inside) / gap
        after = (inside - knots.take(left)) / gap
        # Each value mixes the heights and bends of the two knots around it, so that one product gives them all.
        mixture, cells, area = np.zeros((len(x), 2 * size)), np.arange(len(x)) * (2 * size) + left, gap * gap / 6
        entries = mixture.reshape(-1)
        for side, (near, past) in enumerate(((1 - after, -beyond), (after, beyond))):
            square = near * near
            entries[side:][cells] = near + past
            entries[size + side :][cells] = (near * (square - 1) + past * (3 * square - 1)) * area
        return np.concatenate([self.heights, self.bends], axis=1) @ mixture.T
