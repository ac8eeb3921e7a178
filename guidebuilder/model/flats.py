"""The flats that a model learns from, as numbers."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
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
    role: Literal["legal", "extra-legal", "asked"] = "legal"  # "asked": the area, where it is no feature

    @property
    def choices(self) -> int:
        """How many answers a flag or category has."""
        return len(self.levels) or 2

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
    """`answers` has a row per feature and a column per flat. A category holds its level's position.

    `cluster` numbers the groups of flats whose rents may resemble each other, from 0 and without gaps.
    """

    features: tuple[Feature, ...]
    answers: Floats
    rent: Floats
    weights: Floats
    imputed: Mask | None = None
    cluster: Indices | None = None

    def __len__(self) -> int:
        return len(self.rent)

    @property
    def mean_rent(self) -> float:
        return float(np.average(self.rent, weights=self.weights))

    @cached_property
    def _names(self) -> list[str]:
        return [feature.name for feature in self.features]

    def position(self, name: str) -> int:
        return self._names.index(name)

    def feature(self, name: str) -> Feature:
        return self.features[self.position(name)]

    def __getitem__(self, name: str) -> Floats:
        answers: Floats = self.answers[self.position(name)]
        return answers

    def take(self, chosen: Indices) -> Self:
        imputed = None if self.imputed is None else self.imputed.take(chosen, axis=1)
        answers = self.answers.take(chosen, axis=1)
        cluster = None if self.cluster is None else np.unique(self.cluster[chosen], return_inverse=True)[1]
        return type(self)(self.features, answers, self.rent[chosen], self.weights[chosen], imputed, cluster)

    def imputed_from(self, donors: "Flats") -> Self:
        """Fill each gap from the answers that `donors` really gave."""
        if self.imputed is None or donors.imputed is None:
            return self
        answers = self.answers.copy()
        for row in np.flatnonzero(self.imputed.any(axis=1)):
            given = donors.answers[row, ~donors.imputed[row]]
            answers[row, self.imputed[row]] = self.features[row].typical(given)
        return replace(self, answers=answers)

    @property
    def units(self) -> Indices:
        """The independent unit that each flat belongs to: its cluster, or itself."""
        return np.arange(len(self)) if self.cluster is None else self.cluster

    def fold_numbers(self, count: int, seed: int) -> Indices:
        """Folds of about equal size that keep each cluster together."""
        sizes = np.bincount(self.units)
        # RandomState, since NumPy keeps its stream the same in every version.
        shuffled = np.random.RandomState(seed).permutation(len(sizes))
        if self.cluster is None:
            return shuffled % count
        loads, fold = [(0, number) for number in range(count)], np.empty(len(sizes), dtype=np.intp)
        for unit in shuffled[np.argsort(-sizes[shuffled], kind="stable")].tolist():
            load, fold[unit] = lightest = loads[0]
            heapq.heapreplace(loads, (load + int(sizes[unit]), lightest[1]))
        return fold[self.cluster]

    def fold_masks(self, count: int, seed: int) -> Iterator[Mask]:
        """The flats of each fold. With few clusters, there are fewer folds than `count`."""
        fold = self.fold_numbers(count, seed)
        return (fold == number for number in np.unique(fold))

    def split(self, held_out: Mask) -> tuple[Self, Self]:
        """Training and held-out flats. No held-out answer informs an imputation."""
        training, test = self.take(np.flatnonzero(~held_out)), self.take(np.flatnonzero(held_out))
        return training.imputed_from(training), test.imputed_from(training)

    def folds(self, count: int, seed: int) -> Iterator[tuple[Self, Self]]:
        return map(self.split, self.fold_masks(count, seed))


def root_mean_square(errors: Floats, weights: Floats) -> float:
    return float(np.sqrt(weights @ np.square(errors) / weights.sum()))


def effective_size(weights: Floats) -> float:
    """Kish's effective sample size."""
    return float(weights.sum() ** 2 / (weights @ weights))
