"""Cuts a curve into the classes of a printed table."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from math import ceil, floor
from typing import Self

import numpy as np

from guidebuilder import law
from guidebuilder.arrays import Floats, Indices
from guidebuilder.errors import listing
from guidebuilder.guide import Axis, Classes

# Ours: classes are added until the steps are this close to the curve, in €/m² root mean square.
CLOSE_ENOUGH = 0.025
# This share of the weight is spread evenly, so that stretches with few flats are not tabulated carelessly.
_EVEN_SHARE = 0.05
_MAX_EDGES = 1000


@dataclass(frozen=True)
class Scale:
    """A number's edges are multiples of `step`, and its tables reach from `start` to `end`."""

    feature: str
    step: Decimal
    start: Decimal
    end: Decimal

    @classmethod
    def of(cls, name: str, answers: Floats, whole: bool) -> Self:
        """Rounder ends would price flats of a size or age that the survey has not seen."""
        step = _step(answers, whole)
        low, high = floor(_in_steps(answers.min(), step)), ceil(_in_steps(answers.max(), step))
        return cls(name, step, low * step, high * step)

    def classes(self, cuts: Iterable[Decimal]) -> Classes:
        return Classes(feature=self.feature, starts=(self.start, *cuts), end=self.end)


def _in_steps(value: float, step: Decimal) -> Decimal:
    return Decimal(repr(float(value))) / step


def choose_classes(
    scale: Scale, answers: Floats, weights: Floats, curves: Iterable[Callable[[Floats], Floats]], most: int
) -> Classes:
    """The fewest classes that follow the curves closely, or else the best `most`, by dynamic programming."""
    low, high = (floor(_in_steps(value, scale.step)) for value in (answers.min(), answers.max()))
    edges = [index * scale.step for index in range(low, high + 1)]
    grid = np.array(edges, dtype=np.float64)
    cell = grid.searchsorted(answers, side="right") - 1
    shares, even = (1 - _EVEN_SHARE) * weights / weights.sum(), _EVEN_SHARE / len(grid)

    def totals(per_flat: Floats | None, per_cell: Floats | float) -> Floats:
        """The sum over the cells from edge i to just under edge j, at [i, j]."""
        running = np.concatenate([[0], np.cumsum(np.bincount(cell, per_flat, len(grid)) + per_cell)])
        return np.asarray(running[None, :] - running[:, None], dtype=np.float64)

    allowed = totals(None, 0) >= law.MIN_PUBLIC_FLATS
    mass, cost = np.where(allowed, totals(shares, even), 1), np.where(allowed, 0, np.inf)
    for curve in curves:
        at_flats, at_edges = curve(answers), curve(grid)
        first, second = (totals(shares * at_flats**power, even * at_edges**power) for power in (1, 2))
        cost += second - first**2 / mass
    return scale.classes(edges[index] for index in _best_cuts(cost, most))


def _step(answers: Floats, whole: bool) -> Decimal:
    """The power of ten that edges are multiples of."""
    width = float(np.ptp(answers))
    finest = 0 if whole or width >= 20 or (answers % 1 == 0).all() else int(np.floor(np.log10(width / 20)))
    return Decimal(10) ** max(finest, int(np.ceil(np.log10(max(width, 1e-9) / _MAX_EDGES))))


def _best_cuts(cost: Floats, most: int) -> list[int]:
    best = cost[0]
    previous: list[Indices] = []
    while len(previous) + 1 < most and best[-1] > CLOSE_ENOUGH**2:
        # Rounding settles ties, such as those along a straight line, alike on every machine.
        extended = np.round(best[:, None] + cost, 12)
        if not extended[:, -1].min() < best[-1]:
            break
        previous.append(extended.argmin(axis=0))
        best = extended.min(axis=0)
    cuts = [len(cost) - 1]
    for choice in reversed(previous):
        cuts.append(int(choice[cuts[-1]]))
    return cuts[:0:-1]


def stated_classes(name: str, edges: tuple[float, ...]) -> Classes:
    *starts, end = (Decimal(repr(edge).removesuffix(".0")) for edge in edges)
    return Classes(feature=name, starts=tuple(starts), end=end)


def stated_class_problems(name: str, edges: tuple[float, ...], answers: Floats, whole: bool) -> Iterator[str]:
    """The study's own classes must cover the sample, and each must hold flats."""
    setting, classes = f"features.{name}.classes", stated_classes(name, edges)
    if whole and any(edge % 1 for edge in edges):
        yield f"{setting} needs whole numbers."
    if answers.min() < edges[0] or answers.max() > edges[-1]:
        yield (
            f"{setting} run from {edges[0]:g} to {edges[-1]:g}, but the sample from {answers.min():g} to "
            f"{answers.max():g}. Widen them, or exclude the flats outside by a rule."
        )
    counts = np.bincount(positions(classes, answers), minlength=len(classes))
    if few := [start for start, count in zip(classes.starts, counts, strict=True) if count < law.MIN_PUBLIC_FLATS]:
        yield (
            f"{setting} leave fewer than {law.MIN_PUBLIC_FLATS} flats in the class from {listing(few)}. "
            "Join it to a neighbour."
        )


def equal_classes(scale: Scale, answers: Floats, count: int) -> Classes:
    """Up to `count` classes with about equally many flats, and none with too few to be reported."""
    starts = [scale.start]
    for cut in np.quantile(answers, np.linspace(0, 1, count + 1)[1:-1]):
        edge = round(_in_steps(cut, scale.step)) * scale.step
        below = ((answers >= float(starts[-1])) & (answers < float(edge))).sum()
        if min(below, (answers >= float(edge)).sum()) >= law.MIN_PUBLIC_FLATS:
            starts.append(edge)
    return scale.classes(starts[1:])


def positions(axis: Axis, answers: Floats) -> Indices:
    """Each flat's place on an axis. A flat outside the classes, which only validation has, gets the nearest."""
    if not isinstance(axis, Classes):
        return answers.astype(np.intp)
    return np.maximum(np.array(axis.starts, dtype=np.float64).searchsorted(answers, side="right") - 1, 0)
