"""One wrong answer per flat: the errors from which both adversarial risks follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from guidebuilder.arrays import Floats, Mask
from guidebuilder.challengers.models import Predict
from guidebuilder.model.flats import Flats

GRID_STEPS = 8


@dataclass(frozen=True)
class Attack:
    """The corruptions of one feature. Numbers range over the whole sample, whichever fold is attacked."""

    row: int
    low: float
    high: float
    rivals: tuple[int, ...]

    @classmethod
    def on_each_feature(cls, flats: Flats, exclusive: Sequence[Sequence[str]]) -> list[Self]:
        attacks = []
        for row, (feature, answers) in enumerate(zip(flats.features, flats.answers, strict=True)):
            rivals = {name for group in exclusive if feature.name in group for name in group} - {feature.name}
            attacks.append(cls(row, answers.min(), answers.max(), tuple(map(flats.position, sorted(rivals)))))
        return [attack for attack in attacks if flats.features[attack.row].role == "legal"]

    def corruptions(self, flats: Flats) -> tuple[Floats, int, Mask]:
        """Wrong answers, a row per corruption; how many of the first rows count as shared; which are wrong.

        A flag cannot be set beside one that excludes it, so such a flat keeps its answer.
        """
        feature, truth = flats.features[self.row], flats.answers[self.row]
        if feature.kind == "flag":
            blocked = flats.answers[list(self.rivals)].sum(axis=0) > 0
            return np.where(blocked, truth, 1 - truth)[None], 1, ~blocked[None]
        if feature.kind == "category":
            levels = np.repeat(np.arange(len(feature.levels), dtype=np.float64)[:, None], len(flats), axis=1)
            return levels, len(levels), levels != truth
        steps = np.arange(1, GRID_STEPS + 1) * (self.high - self.low) / GRID_STEPS
        shifted = np.clip(truth + np.concatenate([steps, -steps, [0]])[:, None], self.low, self.high)
        inner = np.repeat(self.low + steps[:-1, None], len(flats), axis=1)
        wrong = np.vstack([shifted, inner])
        return wrong, len(shifted), np.ones(wrong.shape, dtype=bool)


@dataclass(frozen=True)
class Losses:
    """Weighted sums of squared errors, which add up over folds. The lists have an entry per feature."""

    standard: float
    shared: list[Floats]
    per_flat: list[float]
    per_flat_worst: float

    def __add__(self, other: "Losses") -> "Losses":
        return Losses(
            self.standard + other.standard,
            [a + b for a, b in zip(self.shared, other.shared, strict=True)],
            [a + b for a, b in zip(self.per_flat, other.per_flat, strict=True)],
            self.per_flat_worst + other.per_flat_worst,
        )


def losses(predict: Predict, flats: Flats, attacks: Sequence[Attack]) -> Losses:
    honest = predict(flats.answers)
    plans = [attack.corruptions(flats) for attack in attacks]
    # One call to the model for all of them, with each flat's distinct wrong answers once.
    batches, lookups = [], []
    for attack, (wrong, _, _) in zip(attacks, plans, strict=True):
        changed = wrong != flats.answers[attack.row]
        pairs, which = np.unique(np.nonzero(changed)[1] + 1j * wrong[changed], return_inverse=True)
        batch = flats.answers.take(pairs.real.astype(np.intp), axis=1)
        batch[attack.row] = pairs.imag
        batches.append(batch)
        lookups.append((changed, which))
    sizes = np.cumsum([batch.shape[1] for batch in batches])
    predictions = np.split(predict(np.hstack(batches)), sizes[:-1])

    unattacked = np.square(flats.rent - honest)
    shared, worst = [], []
    for (wrong, shared_rows, counts), (changed, which), predicted in zip(plans, lookups, predictions, strict=True):
        rents = np.tile(honest, (len(wrong), 1))
        rents[changed] = predicted[which]
        errors = np.square(flats.rent - rents)
        shared.append(errors[:shared_rows] @ flats.weights)
        worst.append(np.where(counts, errors, -np.inf).max(axis=0))
    *by_feature, overall = (
        float(np.where(np.isfinite(errors), errors, unattacked) @ flats.weights)
        for errors in (*worst, np.max(worst, axis=0))
    )
    return Losses(float(unattacked @ flats.weights), shared, by_feature, overall)
