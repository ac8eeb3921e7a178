"""Cuts a curve into the classes of a printed table."""

from collections.abc import Callable
from decimal import Decimal

import numpy as np

from guidebuilder import law
from guidebuilder.arrays import Floats, Indices
from guidebuilder.errors import GuidebuilderError, listing, refuse
from guidebuilder.guide import Classes

# Ours: classes are added until the steps are this close to the curve, in €/m² root mean square.
CLOSE_ENOUGH = 0.025
# This share of the weight is spread evenly, so that stretches with few flats are not tabulated carelessly.
_EVEN_SHARE = 0.05
_MAX_EDGES = 1000


def choose_classes(
    name: str, answers: Floats, weights: Floats, curve: Callable[[Floats], Floats], most: int, whole: bool
) -> Classes:
    """The fewest classes that follow the curve closely, or else the best `most`, by dynamic programming."""
    step = _step(answers, whole)
    low, high = (Decimal(repr(float(value))) / step for value in (answers.min(), answers.max()))
    edges = [index * step for index in range(int(low.__floor__()), int(high.__floor__()) + 1)]
    grid = np.array(edges, dtype=np.float64)
    cell = grid.searchsorted(answers, side="right") - 1
    shares, heights = (1 - _EVEN_SHARE) * weights / weights.sum(), curve(answers)

    def totals(per_flat: Floats | None, per_cell: Floats | float) -> Floats:
        """The sum over the cells from edge i to just under edge j, at [i, j]."""
        running = np.concatenate([[0], np.cumsum(np.bincount(cell, per_flat, len(grid)) + per_cell)])
        return np.asarray(running[None, :] - running[:, None], dtype=np.float64)

    mass, first, second = (
        totals(shares * heights**power, _EVEN_SHARE / len(grid) * curve(grid) ** power) for power in range(3)
    )
    allowed = totals(None, 0) >= law.MIN_PUBLIC_FLATS
    cost = np.where(allowed, second - first**2 / np.where(allowed, mass, 1), np.inf)
    return Classes(
        feature=name,
        starts=tuple(edges[index] for index in _best_cuts(cost, most)),
        end=high.__ceil__() * step,
    )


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
    return [0, *reversed(cuts[1:])]


def stated_classes(name: str, edges: tuple[float, ...], answers: Floats, whole: bool) -> Classes:
    """The study's own classes. They must cover the sample, and each must hold flats."""
    setting = f"features.{name}.classes"
    if whole and any(edge % 1 for edge in edges):
        raise GuidebuilderError(f"{setting} needs whole numbers.")
    if answers.min() < edges[0] or answers.max() > edges[-1]:
        raise GuidebuilderError(
            f"{setting} run from {edges[0]:g} to {edges[-1]:g}, but the sample from {answers.min():g} to "
            f"{answers.max():g}. Widen them, or exclude the flats outside by a rule."
        )
    *starts, end = (Decimal(repr(edge).removesuffix(".0")) for edge in edges)
    classes = Classes(feature=name, starts=tuple(starts), end=end)
    counts = np.bincount(class_of(classes, answers), minlength=len(starts))
    thin = [start for start, count in zip(starts, counts, strict=True) if count < law.MIN_PUBLIC_FLATS]
    advice = f"fewer than {law.MIN_PUBLIC_FLATS} flats in the class from {listing(thin)}. Join it to a neighbour."
    refuse([f"{setting} leave {advice}"] if thin else [])
    return classes


def class_of(classes: Classes, answers: Floats) -> Indices:
    """Each flat's class, by the guide's own rule."""
    distinct, which = np.unique(answers, return_inverse=True)
    return np.array([classes.index(Decimal(repr(value))) for value in distinct.tolist()], dtype=np.intp)[which]
