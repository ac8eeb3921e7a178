"""A sum of regression trees, from any library, and the exact extremes of its prediction along one number."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from guidebuilder.arrays import Floats, Indices, Mask
from guidebuilder.challengers.encoding import Encoder

_CELLS_AT_A_TIME = 2_000_000

Ranges = dict[int, tuple[float, float]]
"""The lowest and the highest value of each number, by its row of the answers."""


@dataclass(frozen=True)
class Tree:
    """A flat goes left if its value, in single precision, is at most the threshold. A leaf has −1 as its children."""

    left: Indices
    right: Indices
    column: Indices
    threshold: Floats
    value: Floats
    cover: Floats

    @classmethod
    def from_sklearn(cls, estimator: Any, factor: float = 1.0) -> Self:
        tree = estimator.tree_
        single = tree.threshold.astype(np.float32)
        below = np.where(single > tree.threshold, np.nextafter(single, -np.inf), single).astype(np.float64)
        values = factor * tree.value[:, 0, 0]
        return cls(tree.children_left, tree.children_right, tree.feature, below, values, tree.weighted_n_node_samples)


def sklearn_trees(estimator: Any, factor: float = 1.0) -> Iterator[Tree]:
    """Of a tree, of boosted trees, or of an average of either. Constants are left out."""
    if hasattr(estimator, "tree_"):
        yield Tree.from_sklearn(estimator, factor)
        return
    members = np.ravel(estimator.estimators_) if hasattr(estimator, "init_") else estimator.estimators_
    share = estimator.learning_rate if hasattr(estimator, "init_") else 1 / len(members)
    for member in members:
        yield from sklearn_trees(member, factor * share)


def xgboost_trees(booster: Any) -> Iterator[Tree]:
    for tree in json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]:
        # A leaf keeps its value where a split has its threshold, and XGBoost goes left only below that.
        conditions = np.array(tree["split_conditions"], dtype=np.float32)
        left, right, column = (np.array(tree[key]) for key in ("left_children", "right_children", "split_indices"))
        below = np.nextafter(conditions, -np.inf).astype(np.float64)
        yield Tree(left, right, column, below, conditions.astype(np.float64), np.array(tree["sum_hessian"]))


@dataclass(frozen=True)
class Forest:
    """With `counted`, a row per training flat, only the marked trees predict that flat."""

    trees: tuple[Tree, ...]
    encode: Encoder
    counted: Mask | None = None

    @cached_property
    def _leaves(self) -> tuple[Floats, Floats, Floats, Indices]:
        """Each leaf's box, as bounds that a value is above and at most; its value; and its tree."""
        sizes = np.array([len(tree.left) for tree in self.trees])
        starts, owner = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
        left, right, column, threshold, value = (
            np.concatenate([getattr(tree, name) for tree in self.trees])
            for name in ("left", "right", "column", "threshold", "value")
        )
        bounds = np.empty((len(left), 2, len(self.encode.sources)), dtype=np.float32)
        bounds[starts] = [[-np.inf], [np.inf]]
        nodes = starts
        while len(nodes := nodes[left[nodes] >= 0]):
            lower, upper = left[nodes] + starts[owner[nodes]], right[nodes] + starts[owner[nodes]]
            bounds[lower] = bounds[upper] = bounds[nodes]
            at = column[nodes]
            bounds[lower, 1, at] = np.minimum(bounds[lower, 1, at], threshold[nodes])
            bounds[upper, 0, at] = np.maximum(bounds[upper, 0, at], threshold[nodes])
            nodes = np.concatenate([lower, upper])
        above, at_most = np.ascontiguousarray(bounds[left < 0].transpose(1, 2, 0))
        return above, at_most, value[left < 0], owner[left < 0]

    def extremes(self, answers: Floats, ranges: Ranges) -> dict[int, Floats]:
        """For each number, the values that give each flat its lowest and its highest prediction."""
        found = {row: np.empty((2, answers.shape[1])) for row in ranges}
        for row, part, points, jumps in self._jumps(answers, ranges, self._leaves[2], -self._leaves[2]):
            profiles = jumps.cumsum(axis=1)
            found[row][:, part] = points[[profiles.argmin(axis=1), profiles.argmax(axis=1)]]
        return found

    def steps(self, answers: Floats, ranges: Ranges) -> dict[int, Floats]:
        """For each number, a value in each stretch on which a flat keeps its leaves. The lowest fills up the rows."""
        found, ones = {row: list[Floats]() for row in ranges}, np.ones(len(self._leaves[2]))
        for row, _, points, jumps in self._jumps(answers, ranges, ones, ones):
            found[row].append(np.sort(np.where(jumps, points, points[0]))[:, -(jumps > 0).sum(axis=1).max() :])
        return {row: _stacked(parts, ranges[row][0]) for row, parts in found.items()}

    def _jumps(
        self, answers: Floats, ranges: Ranges, entering: Floats, leaving: Floats
    ) -> Iterator[tuple[int, slice, Floats, Floats]]:
        """For a number and some flats: a point in each stretch between splits, and what the leaves add at each.

        Changing one answer reaches the leaves whose box holds all the others, each along its own stretch.
        """
        above, at_most, values, owners = self._leaves
        table = self.encode(answers).astype(np.float32)
        columns = {row: self.encode.columns(row).start for row in ranges}
        discrete = np.setdiff1d(np.arange(table.shape[1]), list(columns.values()))
        # Every other column is 0 or 1, so a product of matrices counts the answers that a box shuts out.
        shut = np.vstack([at_most[discrete] < 1, above[discrete] >= 0]).astype(np.float32)
        given = np.hstack([table[:, discrete], 1 - table[:, discrete]])
        stretches = {row: _stretches(above[at], at_most[at], ranges[row]) for row, at in columns.items()}
        size = max(1, _CELLS_AT_A_TIME // len(values))
        for part in (slice(start, start + size) for start in range(0, len(table) if ranges else 0, size)):
            reachable = given[part] @ shut == 0
            if self.counted is not None:
                reachable &= self.counted[part][:, owners]
            flat, leaf = np.divmod(np.flatnonzero(reachable), len(values))
            outside = {}
            for row, at in columns.items():
                own = table[part, at][flat]
                outside[row] = (own <= above[at][leaf]) | (own > at_most[at][leaf])
            misses = np.sum(list(outside.values()), axis=0, dtype=np.int16)
            for row, (points, first, last) in stretches.items():
                kept = np.flatnonzero(misses == outside[row])
                leaves, origins, width = leaf[kept], flat[kept] * (len(points) + 1), len(points) + 1
                places = np.concatenate([origins + first[leaves], origins + last[leaves]])
                amounts = np.concatenate([entering[leaves], leaving[leaves]])
                jumps: Any = np.bincount(places, amounts, len(reachable) * width)
                yield row, part, points, jumps.reshape(-1, width)[:, :-1]


def _stacked(parts: list[Floats], filler: float) -> Floats:
    width = max(part.shape[1] for part in parts)
    return np.vstack([np.pad(part, ((0, 0), (width - part.shape[1], 0)), constant_values=filler) for part in parts]).T


def _stretches(above: Floats, at_most: Floats, ends: tuple[float, float]) -> tuple[Floats, Indices, Indices]:
    """A point in each stretch between splits, and for each leaf the first point in it and the first beyond it."""
    points = np.unique(np.clip(at_most.astype(np.float64), *ends))
    single = points.astype(np.float32)
    return points, single.searchsorted(above, side="right"), single.searchsorted(at_most, side="right")
