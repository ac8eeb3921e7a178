"""A fitted model as the attacks see it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from guidebuilder.arrays import Floats, Indices
from guidebuilder.challengers.forest import Forest, Ranges
from guidebuilder.model.design import Term
from guidebuilder.model.fit import Model
from guidebuilder.model.flats import Flats

GRID_STEPS = 8
_CURVE_POINTS = 513  # a spline's extremes are within a millionth of a euro of those on this grid
_BATCH = 20_000

Change = tuple[int, Floats]
"""A row of the answers, and wrong values for it: a row per corruption and a column per flat."""


def batches(count: int, size: int = _BATCH) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


@dataclass
class Subject:
    """`raw` predicts on the scale of the fit, which is the log if there is a `log_factor`.

    Its second argument says which training flat each column stands for; only a model that leaves each flat out of
    its own prediction looks at that. `steps` gives, for each number, values among which each flat finds all
    its predictions. `shortcut` gives the raw predictions under some changes sooner than `raw`, or NaN where it cannot.
    `tuned` has the parameters that training chose.
    """

    raw: Callable[[Floats, Indices], Floats]
    steps: Callable[[Floats, Ranges], dict[int, Floats]] | None = None
    shortcut: Callable[[Floats, Sequence[Change]], list[Floats]] | None = None
    forest: Forest | None = None
    tuned: dict[str, Any] = field(default_factory=dict)
    left_out: "Subject | None" = None
    log_factor: float | None = None

    @property
    def exact(self) -> bool:
        """Whether `probes` finds each flat's worst wrong number."""
        return bool(self.steps or self.forest)

    def in_euros(self, raw: Floats) -> Floats:
        return raw if self.log_factor is None else self.log_factor * np.exp(raw)

    def predict_raw(self, answers: Floats, owners: Indices | None = None) -> Floats:
        owners = np.arange(answers.shape[1]) if owners is None else owners
        parts = (self.raw(answers[:, part], owners[part]) for part in batches(len(owners)))
        return np.concatenate([np.empty(0), *parts])

    def predict(self, answers: Floats) -> Floats:
        return self.in_euros(self.predict_raw(answers))

    def probes(self, flats: Flats, ranges: Ranges) -> dict[int, Floats]:
        """For each number, the values among which each flat's highest and lowest prediction are sought."""
        if self.forest:
            return self.forest.extremes(flats.answers, ranges)
        if self.steps:
            return self.steps(flats.answers, ranges)
        return {row: np.tile(np.linspace(*ends, GRID_STEPS + 1)[:, None], len(flats)) for row, ends in ranges.items()}

    def shifts(self, flats: Flats, honest: Floats, changes: Sequence[Change]) -> list[Floats]:
        """How far each change moves the raw prediction."""
        if not self.shortcut:
            return self._tried(flats, honest, changes)
        known = self.shortcut(flats.answers, changes)
        rest = [
            (row, np.where(np.isnan(raw), wrong, flats.answers[row]))
            for (row, wrong), raw in zip(changes, known, strict=True)
        ]
        tried = self._tried(flats, honest, rest)
        return [np.where(np.isnan(raw), shift, raw - honest) for raw, shift in zip(known, tried, strict=True)]

    def _tried(self, flats: Flats, honest: Floats, changes: Sequence[Change]) -> list[Floats]:
        """The model sees each flat's distinct wrong answers once."""
        owners: list[Indices] = []
        values, lookups = [], []
        for row, wrong in changes:
            changed = wrong != flats.answers[row]
            pairs, which = np.unique(np.nonzero(changed)[1] + 1j * wrong[changed], return_inverse=True)
            lookups.append((changed, which + sum(map(len, owners))))
            owners.append(pairs.real.astype(np.intp))
            values.append(pairs.imag)
        rows = np.repeat([row for row, _ in changes], [len(own) for own in owners])
        owner, value = np.concatenate(owners), np.concatenate(values)
        # Flat by flat, since trees are far quicker where one path is like the last.
        moves, order = np.empty(len(owner)), owner.argsort(kind="stable")
        for part in (order[part] for part in batches(len(order))):
            batch = flats.answers.take(owner[part], axis=1)
            batch[rows[part], np.arange(batch.shape[1])] = value[part]
            moves[part] = self.raw(batch, owner[part]) - honest[owner[part]]
        shifts = [np.zeros(changed.shape) for changed, _ in lookups]
        for shift, (changed, which) in zip(shifts, lookups, strict=True):
            shift[changed] = moves[which]
        return shifts


class Additive(Subject):
    """A sum of one term per feature, so the shifts of several changes add up.

    `coefficients` has a column for each training flat if each is to be left out of its own prediction.
    """

    def __init__(self, model: Model, coefficients: Floats | None = None) -> None:
        super().__init__(self._sum, log_factor=1.0 if model.spec.form == "factors" else None)
        self._terms = {term.source: term for term in model.terms}
        self._coefficients = model.coefficients[:, None] if coefficients is None else coefficients

    @property
    def exact(self) -> bool:
        return True

    def _own(self, owners: Indices) -> Floats:
        return self._coefficients.take(owners, axis=1) if self._coefficients.shape[1] > 1 else self._coefficients

    def _sum(self, answers: Floats, owners: Indices) -> Floats:
        own = self._own(owners)
        return sum(
            (_part(term, answers[row], own) for row, term in self._terms.items()), own[0] + np.zeros(len(owners))
        )

    def probes(self, flats: Flats, ranges: Ranges) -> dict[int, Floats]:
        probes = {}
        for row, ends in ranges.items():
            values = np.array(ends)[:, None]
            if (term := self._terms.get(row)) and term.spline:
                grid = np.linspace(*ends, _CURVE_POINTS)
                curves = self._coefficients[term.rows].T @ term.encode(grid)
                values = grid[[curves.argmin(axis=1), curves.argmax(axis=1)]]
            probes[row] = np.broadcast_to(values, (2, len(flats)))
        return probes

    def shifts(self, flats: Flats, honest: Floats, changes: Sequence[Change]) -> list[Floats]:
        return [
            _part(term, wrong, self._coefficients) - _part(term, flats.answers[row], self._coefficients)
            if (term := self._terms.get(row))
            else np.zeros(wrong.shape)
            for row, wrong in changes
        ]


def _part(term: Term, values: Floats, coefficients: Floats) -> Floats:
    """The term's value, for an array whose last axis runs over the flats."""
    distinct, which = np.unique(values, return_inverse=True) if term.spline else (values.ravel(), ...)
    encoded = term.encode(distinct)
    if coefficients.shape[1] == 1:
        return np.asarray(coefficients[term.rows, 0] @ encoded)[which].reshape(values.shape)
    rows = zip(encoded, coefficients[term.rows], strict=True)
    return sum((row[which].reshape(values.shape) * own for row, own in rows), np.zeros(values.shape))
