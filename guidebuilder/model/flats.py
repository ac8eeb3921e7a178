"""The flats that a model learns from, as numbers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from guidebuilder.arrays import Floats, Indices, Mask


@dataclass(frozen=True)
class Feature:
    name: str
    kind: Literal["spline", "linear", "flag", "category"]
    levels: tuple[str, ...] = ()
    knots: int = 10
    impute: Literal["median", "most_frequent"] | None = None

    @property
    def is_number(self) -> bool:
        return self.kind in ("spline", "linear")

    def typical(self, answers: Floats) -> float:
        """The answer that stands in for a missing one."""
        if self.impute == "median":
            return float(np.median(answers))
        distinct, counts = np.unique(answers, return_counts=True)
        return float(distinct[counts.argmax()])


@dataclass(frozen=True)
class Flats:
    """`answers` has a row per feature and a column per flat. A category holds its level's position."""

    features: tuple[Feature, ...]
    answers: Floats
    rent: Floats
    weights: Floats
    imputed: Mask | None = None

    def __len__(self) -> int:
        return len(self.rent)

    def position(self, name: str) -> int:
        return [feature.name for feature in self.features].index(name)

    def __getitem__(self, name: str) -> Floats:
        answers: Floats = self.answers[self.position(name)]
        return answers

    def take(self, chosen: Indices) -> Self:
        imputed = None if self.imputed is None else self.imputed.take(chosen, axis=1)
        answers = self.answers.take(chosen, axis=1)
        return type(self)(self.features, answers, self.rent[chosen], self.weights[chosen], imputed)

    def imputed_from(self, donors: "Flats") -> Self:
        """Fill each gap from the answers that `donors` really gave."""
        if self.imputed is None or donors.imputed is None:
            return self
        answers = self.answers.copy()
        for row in np.flatnonzero(self.imputed.any(axis=1)):
            given = donors.answers[row, ~donors.imputed[row]]
            answers[row, self.imputed[row]] = self.features[row].typical(given)
        return replace(self, answers=answers)

    def folds(self, count: int, seed: int) -> Iterator[tuple[Self, Self]]:
        """Training and held-out flats of each fold. No held-out answer informs an imputation."""
        # RandomState, since NumPy keeps its stream the same in every version.
        fold = np.random.RandomState(seed).permutation(len(self)) % count
        for held_out in range(count):
            training = self.take(np.flatnonzero(fold != held_out))
            test = self.take(np.flatnonzero(fold == held_out))
            yield training.imputed_from(training), test.imputed_from(training)


def effective_size(weights: Floats) -> float:
    """Kish's effective sample size."""
    return float(weights.sum() ** 2 / (weights @ weights))
