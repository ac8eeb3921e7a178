"""Weighted means and medians."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtr, stdtrit

from guidebuilder.arrays import Floats, Indices


@dataclass(frozen=True)
class Mean:
    """The error comes from leaving out one unit at a time. It is infinite if there is only one."""

    value: float
    error: float
    degrees: float

    @classmethod
    def of(cls, values: Floats, weights: Floats, units: Indices) -> Self:
        mean = float(np.average(values, weights=weights))
        shares, sums = (np.bincount(units, part / weights.sum()) for part in (weights, weights * (values - mean)))
        error = float(np.linalg.norm(sums / (1 - shares))) if shares.max() < 1 - 1e-9 else np.inf
        return cls(mean, error, max(1 / float(shares @ shares) - 1, 1))

    @property
    def p_value(self) -> float:
        return float(2 * stdtr(self.degrees, -abs(self.value) / max(self.error, 1e-12)))

    def interval(self, significance: float) -> tuple[float, float] | tuple[None, None]:
        margin = self.error * float(stdtrit(self.degrees, 1 - significance / 2))
        return (self.value - margin, self.value + margin) if np.isfinite(margin) else (None, None)


def weighted_median(values: Floats, weights: Floats) -> float:
    """Midway between the two middle values, where the weight divides exactly between them."""
    order = np.argsort(values)
    running = np.cumsum(weights[order]) / weights.sum()
    return float(values[order][running.searchsorted([0.5 - 1e-12, 0.5 + 1e-12])].mean())
