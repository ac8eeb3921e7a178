"""How few responses it takes to move the guide, by leaving them out or by forging them.

Influence functions rank the responses. Refits then find how many from the top of that list are really needed.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from guidebuilder.arrays import Floats, Indices
from guidebuilder.challengers.scores import Lever
from guidebuilder.model.fit import fit_model
from guidebuilder.model.flats import Flats
from guidebuilder.model.inference import INTERCEPT, Inference
from guidebuilder.sample.summary import public_count
from guidebuilder.tabulate.estimation import Estimation
from guidebuilder.tabulate.layout import cell_numbers
from guidebuilder.tabulate.probes import cell_answers

MEAN_SHARE, CELL_SHARE = 0.01, 0.05
_CELLS_TRIED = 25

Action = Literal["removal", "forgery"]


@dataclass(frozen=True)
class Goal:
    """A figure that must move by `needed` in the direction of its sign. `measure` refits and gives the figure.

    `removal` is each response's effect on it when left out, and `slope` the effect of each euro added to its rent.
    """

    name: Literal["mean_rent", "cell", "significance"]
    target: str
    before: float
    needed: float
    removal: Floats
    slope: Floats
    measure: Callable[[Flats], float]
    met: Callable[[float], bool]


@dataclass(frozen=True)
class Found:
    """`flats` is the sample once these `rows` are removed or forged."""

    lever: Lever
    rows: Indices
    flats: Flats


def find_levers(whole: Estimation, limits: Floats) -> list[Found]:
    """`limits` holds the lowest and the highest rent that each flat could report without being flagged."""
    goals = [*_rent_goals(whole), *_significance_goals(whole)]
    found = []
    for name in dict.fromkeys(goal.name for goal in goals):
        for action in ("removal", "forgery"):
            rankings = (_Ranking(goal, action, whole.flats, limits) for goal in goals if goal.name == name)
            found.append(min(rankings, key=lambda ranking: ranking.expected).confirmed())
    return found


class _Ranking:
    def __init__(self, goal: Goal, action: Action, flats: Flats, limits: Floats) -> None:
        self._goal, self._action, self._flats = goal, action, flats
        self._forged = np.where(goal.slope * goal.needed > 0, limits[1], limits[0])
        gains = (goal.removal if action == "removal" else goal.slope * (self._forged - flats.rent)) / goal.needed
        self._order = np.argsort(-gains.round(12), kind="stable")[: min(len(flats) // 2, int((gains > 0).sum()))]
        running = np.cumsum(np.append(0, gains[self._order]))
        # Where the approximation falls short, the goal that it comes nearest is tried.
        self.expected = int(running.searchsorted(1)) if running[-1] >= 1 else len(flats) / max(running[-1], 1e-9)

    def _changed(self, count: int) -> Flats:
        chosen = np.isin(np.arange(len(self._flats)), self._order[:count])
        if self._action == "removal":
            return self._flats.split(chosen)[0]
        return replace(self._flats, rent=np.where(chosen, self._forged, self._flats.rent))

    def _after(self, count: int) -> float | None:
        try:
            figure = self._goal.measure(self._changed(count))
        except ValueError:  # it cannot be fitted without them
            return None
        return figure if self._goal.met(figure) else None

    def confirmed(self) -> Found:
        most = len(self._order)
        failing, count = 0, int(min(self.expected, most))
        while (after := self._after(count)) is None and count < most:
            failing, count = count, min(count + count // 4 + 1, most)
        while after is not None and count - failing > 1:
            middle = max((failing + count) // 2, count * 3 // 4)
            if (nearer := self._after(middle)) is None:
                failing = middle
            else:
                count, after = middle, nearer
        lever = Lever(
            goal=self._goal.name,
            action=self._action,
            target=self._goal.target,
            reached=after is not None,
            responses=None if after is None else public_count(count),
            before=self._goal.before,
            after=after if public_count(count) else None,
        )
        return Found(lever, self._order[:count], self._changed(count))


def _rent_goals(whole: Estimation) -> Iterator[Goal]:
    flats, base = whole.flats, whole.guide.base
    cells, labels = cell_answers(whole, base), [whole.guide.labels.cell(base, cell) for cell in base.cells()]
    shares, predict = flats.weights / flats.weights.sum(), whole.refitted(flats)
    values = predict(cells)
    if whole.form == "table":
        # A cell's mean stands in for its median too. The refit decides.
        cell = cell_numbers(base.axes, flats)
        within = flats.weights / np.bincount(cell, flats.weights)[cell]
        residuals = np.nan_to_num(flats.rent - values[cell])
        tried = np.argsort(np.where(np.isnan(values), np.inf, np.bincount(cell, minlength=len(values))), kind="stable")
        tried = tried[: min(_CELLS_TRIED, int(np.isfinite(values).sum()))]
        influences = [(-slope * residuals, slope) for slope in (shares, *(within * (cell == at) for at in tried))]
    else:
        slopes = _gradients(whole, cells)
        tried = np.argsort(-(whole.inference.standard_errors(slopes) / np.abs(values)).round(9), kind="stable")[
            :_CELLS_TRIED
        ]
        influences = [whole.inference.influence(g) for g in (shares @ _gradients(whole, flats.answers), *slopes[tried])]

    def goals(
        name: Literal["mean_rent", "cell"], target: str, answers: Floats, weights: Floats, at: int
    ) -> Iterator[Goal]:
        def measure(other: Flats) -> float:
            rents = whole.refitted(other)(answers)
            known = np.isfinite(rents)
            return float(np.average(rents[known], weights=weights[known])) if known.any() else np.nan

        rents = predict(answers)
        before = float(np.average(rents[np.isfinite(rents)], weights=weights[np.isfinite(rents)]))
        needed = abs(before) * (CELL_SHARE if name == "cell" else MEAN_SHARE)
        for sign in (1, -1):
            yield Goal(
                name, target, before, sign * needed, *influences[at], measure, lambda x: abs(x - before) >= needed
            )

    yield from goals("mean_rent", "", flats.answers, flats.weights, 0)
    for number, at in enumerate(tried, 1):
        yield from goals("cell", labels[at], cells[:, [at]], np.ones(1), number)


def _gradients(whole: Estimation, answers: Floats) -> Floats:
    """How each flat's rent changes with each coefficient."""
    model = whole.fit.model
    rents, rows = model.predict(answers), np.ones((len(model.coefficients), answers.shape[1]))
    in_base = np.ones(len(rows), dtype=bool)
    for term in model.terms:
        rows[term.rows] = term.encode(answers[term.source]) * term.applies(answers)
        in_base[term.rows] = model.unit(term) != "share"
    if model.spec.form == "factors":
        return (rows * rents).T
    level = model.coefficients[in_base] @ rows[in_base]
    return np.asarray((rows * np.where(in_base[:, None], rents / level, level)).T, dtype=np.float64)


def _significance_goals(whole: Estimation) -> Iterator[Goal]:
    model, settings = whole.fit.model, whole.study.model
    rows = {name: term.rows.start + at for term in model.terms for at, name in enumerate(term.names)}
    for name, estimate in whole.inference.estimates().items() if whole.form != "table" else ():
        if name == INTERCEPT or model.spec.in_base(tuple(name.split(":"))) or estimate.p_value >= settings.significance:
            continue

        def p_value(flats: Flats, name: str = name) -> float:
            """A surcharge whose sign has turned has lost its significance on the way."""
            refit = Inference(fit_model(flats, model.spec), settings.errors).estimates(only=name)[name]
            return refit.p_value if refit.estimate * model.coefficients[rows[name]] > 0 else 1.0

        influence = whole.inference.influence(np.eye(len(model.coefficients))[rows[name]])
        needed = -min(estimate.lower, estimate.upper, key=abs)
        yield Goal(
            "significance", name, estimate.p_value, needed, *influence, p_value, lambda p: p >= settings.significance
        )
