"""Divides rows into groups of a least size, each of which is then described by what its rows have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from guidebuilder.arrays import Floats, Indices, Mask, round_width


@dataclass(frozen=True)
class Coded:
    """Each row's class or answer by its position, or −1 for no answer. A higher `weight` keeps more detail."""

    codes: Indices
    ordered: bool
    weight: float


def round_edges(values: Floats, step: float, least: int) -> Floats:
    """Multiples of `step` that leave at least `least` values in each class. The outer classes are open."""
    cells, counts = np.unique(np.floor(np.round(values[np.isfinite(values)] / step, 6)), return_counts=True)
    edges, held, left = [], 0, int(counts.sum())
    for cell, count in zip(cells, counts, strict=True):
        held, left = held + count, left - count
        if min(held, left) >= least:
            edges.append((cell + 1) * step)
            held = 0
    return np.array(np.round(edges, 9), dtype=np.float64)


def round_step(values: Floats) -> float:
    """For at most about 40 classes. Whole numbers get a whole step."""
    known = values[np.isfinite(values)]
    width = float(np.ptp(np.quantile(known, [0.01, 0.99]))) if len(known) else 0
    return round_width(max(width / 40, 1e-6 if (known % 1).any() else 1))


def classes(values: Floats, edges: Floats) -> Indices:
    return np.where(np.isfinite(values), edges.searchsorted(np.round(values, 9), side="right"), -1)


def similar_groups(features: Sequence[Coded], rows: Indices, counted: Mask, least: int) -> list[Indices]:
    """Each group has `least` rows that are `counted`, and none can be cut in two on any answer and keep that.

    A regression tree that predicts the answers from themselves always takes the cut that keeps most of them.
    """
    answers = np.hstack([_as_numbers(feature, rows) for feature in features])
    tree = DecisionTreeRegressor(min_samples_leaf=least, random_state=0).fit(answers[counted], answers[counted])
    leaves = tree.apply(answers)
    order = np.argsort(leaves, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(leaves[order])) + 1)


def _as_numbers(feature: Coded, rows: Indices) -> Floats:
    """Scaled so that a number weighs as much as an even flag."""
    codes = feature.codes[rows]
    if feature.ordered:
        spread = 2 * np.sort(feature.codes).std() or 1  # sorted, so that the order of the rows breaks no tie
        columns = np.column_stack([codes / spread, codes < 0])
    else:
        columns = np.equal.outer(codes, np.unique(codes)) * np.sqrt(0.5)
    return np.asarray(columns * feature.weight, dtype=np.float64)
