"""Sampling weights: from a column, from strata sizes, by raking, and trimmed (§ 9 MsV)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from guidebuilder.arrays import Floats, Indices
from guidebuilder.errors import GuidebuilderError, listing, quoted, refuse

_MAX_ROUNDS = 1000
_TOLERANCE = 1e-11


@dataclass(frozen=True)
class Margin:
    """Known shares of the population, and each flat's group."""

    name: str
    is_strata: bool
    labels: tuple[str, ...]
    population: Floats
    group: Indices

    def shares(self, weights: Floats) -> Floats:
        totals = np.bincount(self.group, weights, minlength=len(self.population))
        return np.asarray(totals / totals.sum(), dtype=np.float64)

    def matched(self, weights: Floats) -> Floats:
        return weights * (self.population / self.shares(weights))[self.group]


def weigh(start: Floats, margins: Sequence[Margin], trim: float | None) -> Floats:
    """Weights with mean 1. Strata come first; raking then starts from their weights."""
    refuse(
        [
            f"No flat in the sample has {margin.name} = {quoted(label)}, so no weights can give that group its "
            "share. Merge it with another group, by recode under [derived]."
            for margin in margins
            for label, share in zip(margin.labels, margin.shares(start), strict=True)
            if share == 0
        ]
    )
    weights = start / start.mean()
    for margin in margins:
        if margin.is_strata:
            weights = margin.matched(weights)
    weights = _raked(weights, [margin for margin in margins if not margin.is_strata])
    return weights if trim is None else _trimmed(weights, trim)


def _raked(weights: Floats, margins: Sequence[Margin]) -> Floats:
    for _ in range(_MAX_ROUNDS):
        if all(np.abs(margin.shares(weights) - margin.population).max() < _TOLERANCE for margin in margins):
            return weights
        for margin in margins:
            weights = margin.matched(weights)
    raise GuidebuilderError(
        f"No weights match the margins of {listing(margin.name for margin in margins)} together. "
        "Check that the shares do not contradict each other, or merge small groups."
    )


def _trimmed(weights: Floats, cap: float) -> Floats:
    """Cut weights at `cap` and share the excess equally among the other flats, until none is above it."""
    capped = np.zeros(len(weights), dtype=bool)
    while (over := weights > cap).any():
        capped |= over
        excess = (weights[over] - cap).sum()
        weights = np.where(capped, cap, weights + excess / (~capped).sum())
    return weights
