"""Standard errors, tests and bands. docs/methods.md gives the formulas and what they leave out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import fdtrc, stdtr, stdtrit

from guidebuilder.arrays import Floats, Indices
from guidebuilder.model.clusters import Clustered
from guidebuilder.model.design import Term
from guidebuilder.model.fit import Fit
from guidebuilder.model.sandwich import Flatwise

Errors = Literal["robust", "classical"]
INTERCEPT = "(intercept)"

_COMPONENTS = 3  # a slope, a bow and an S
_WIGGLY = 5  # effective degrees of freedom that noise alone hardly ever reaches


@dataclass(frozen=True)
class Estimate:
    estimate: float
    std_error: float
    df: float
    p_value: float
    lower: float
    upper: float


def score_variance(corrections: list[Flatwise | Clustered]) -> Floats:
    """The sandwich's filling, for all stages together."""
    if len(corrections) == 1 and isinstance(only := corrections[0], Flatwise):
        return only.score_variance
    scores = np.vstack([correction.scores for correction in corrections])
    return scores @ scores.T


class Inference:
    """Works on the coefficients of all stages in a row; `_jacobian` leads from those to the model's."""

    def __init__(self, fit: Fit, errors: Errors = "robust", significance: float = 0.05) -> None:
        self._fit, self._significance = fit, significance
        stages, cluster = fit.stages, fit.flats.cluster
        self._corrections: list[Flatwise | Clustered] = []
        self._known_degrees: dict[bytes, float] = {}
        if errors == "robust":
            self._corrections = [Flatwise(s) if cluster is None else Clustered(s, cluster) for s in stages]
            self._filling = score_variance(self._corrections)
        else:
            (only,) = stages
            self._filling = only.scale * only.gram
        self._penalty = np.concatenate([stage.penalty for stage in stages])
        self._slopes, self._jacobian = _linearised(fit)
        self._bread: Floats = stages[0].inverse
        if stages[1:]:
            self._bread = self._jacobian @ np.linalg.inv(self._slopes + np.diag(self._penalty))
        # The penalty's share allows for the bias that smoothing brings, as mgcv's covariance does.
        bias = np.concatenate([stage.scale * stage.penalty for stage in stages])
        self.covariance: Floats = self._bread @ (self._filling + np.diag(bias)) @ self._bread.T

    def standard_errors(self, contrasts: Floats) -> Floats:
        errors: Floats = np.sqrt(np.maximum(np.vecdot(contrasts @ self.covariance, contrasts), 0))
        return errors

    def influence(self, gradient: Floats) -> tuple[Floats, Floats]:
        """For a figure with this gradient, the effect of leaving out each flat, and of adding a euro to its rent."""
        fit, removal, slope = self._fit, np.zeros(len(self._fit.flats)), np.zeros(len(self._fit.flats))
        directions = np.split(gradient @ self._bread, [len(fit.stages[0].gram)])
        # What a euro of rent is on each stage's scale: a logarithm, or a ratio to the base rent.
        scales = [fit.fitted] if fit.model.spec.form == "factors" else [1, fit.stages[0].fitted]
        for stage, direction, scale in zip(fit.stages, directions, scales, strict=False):
            shares = direction @ stage.matrix * stage.weights
            removal -= shares * stage.residuals / (1 - stage.leverage)
            slope += shares * stage.matrix[0] / scale
        return removal, slope

    def estimates(self, only: str | None = None) -> dict[str, Estimate]:
        """Every amount that is not part of a curve, by names such as "bath" and "location=2"."""
        names, contrasts, stage_of = self._contrasts(only)
        values, errors = contrasts @ self._fit.model.coefficients, self.standard_errors(contrasts)
        degrees = np.empty(len(names))
        for number, stage in enumerate(self._fit.stages):
            if (own := stage_of == number).any():
                degrees[own] = self._degrees(number, (self._local(number, contrasts[own]) @ stage.inverse)[:, None])
        p_values = 2 * stdtr(degrees, -np.abs(values) / np.maximum(errors, 1e-100))
        margins = stdtrit(degrees, 1 - self._significance / 2) * errors
        table = np.array([values, errors, degrees, p_values, values - margins, values + margins]).T
        return {name: Estimate(*row) for name, row in zip(names, table.tolist(), strict=True)}

    def _contrasts(self, only: str | None) -> tuple[tuple[str, ...], Floats, Indices]:
        """Each amount's name, contrast and stage. The intercept is that of a flat whose numbers are all zero."""
        unit, amounts = np.eye(len(self.covariance)), [(INTERCEPT, 0, 0)]
        for term in (term for term in self._fit.model.terms if not term.spline):
            stage = self._stage(term)
            amounts += [(name, row, stage) for row, name in enumerate(term.names, term.rows.start)]
            if not term.condition and not stage:
                unit[0, term.rows.start] -= term.centre
        names, rows, stages = zip(*(amount for amount in amounts if only in (None, amount[0])), strict=True)
        return names, unit.take(rows, axis=0), np.array(stages)

    def p_value(self, terms: list[Term]) -> float:
        """Wald's test that all of these are zero. Smoothing is undone first, as its choice would bias the test."""
        contrasts = np.vstack([self._tested(term) for term in terms])
        values, covariance = self._unpenalised
        size, degrees = len(contrasts), self._joint_degrees(terms[0], contrasts)
        tested = contrasts @ values
        statistic = tested @ np.linalg.pinv(contrasts @ covariance @ contrasts.T, 1e-14) @ tested / size
        if not self._corrections:
            return float(fdtrc(size, degrees, statistic))
        # Hotelling's T². With fewer degrees of freedom than contrasts, the data can show nothing.
        left = degrees - size + 1
        return float(fdtrc(size, left, statistic * left / degrees)) if left > 0 else 1.0

    def _tested(self, term: Term) -> Floats:
        """Every amount; of a curve its smoothest components, since the rough ones only dilute the test."""
        own = np.eye(len(self.covariance))[term.rows]
        edf = float(self._fit.edf[term.rows].sum())
        count = round(edf) if edf > _WIGGLY else _COMPONENTS
        if not term.spline or count >= len(own):
            return own
        local = self._local(self._stage(term), own)
        information = np.linalg.inv(local @ np.linalg.solve(self._fit.stages[self._stage(term)].gram, local.T))
        line = information[0] / np.sqrt(information[0, 0])
        sizes, shapes = np.linalg.eigh(information - np.outer(line, line))
        components: Floats = np.vstack([line, (shapes * np.sqrt(np.abs(sizes))).T[:-count:-1]]) @ own
        return components

    def curve(self, term: Term, values: Floats) -> tuple[Floats, Floats, Floats]:
        """The effect at these values, its standard error, and half the width of its band."""
        contrasts = np.zeros((len(values), len(self.covariance)))
        contrasts[:, term.rows] = term.encode(values).T
        return self._fit.model.effect(term, values), self.standard_errors(contrasts), self.band(term, values)

    def band(self, term: Term, values: Floats) -> Floats:
        """Half the width of a band that covers the whole curve at once.

        It is as wide as without smoothing: a narrower one misses the true curve where smoothing flattens it.
        """
        sizes, shapes = np.linalg.eigh(self._unpenalised[1][term.rows, term.rows])
        paths = term.encode(values).T @ (shapes * np.sqrt(np.abs(sizes)))
        errors: Floats = np.linalg.norm(paths, axis=1)
        # Hotelling's tube formula, from the length of the path that the standardised curve takes.
        unit = paths / np.maximum(errors, 1e-300)[:, None]
        length = np.arccos(np.minimum(np.abs((unit[1:] * unit[:-1]).sum(axis=1)), 1)).sum()
        degrees, multiples = self._joint_degrees(term, self._tested(term)), np.geomspace(1, 1000, 500)
        misses = 2 * stdtr(degrees, -multiples) + length / np.pi * (1 + multiples**2 / degrees) ** (-degrees / 2)
        return errors * float(np.interp(-self._significance, -misses, multiples))

    @cached_property
    def _unpenalised(self) -> tuple[Floats, Floats]:
        bread = self._jacobian @ np.linalg.inv(self._slopes)
        raw = np.concatenate([stage.coefficients for stage in self._fit.stages])
        return self._fit.model.coefficients + bread @ (self._penalty * raw), bread @ self._filling @ bread.T

    def _joint_degrees(self, term: Term, contrasts: Floats) -> float:
        """Kept, as a curve's test and its band ask for the same, and with clusters they are most of the work."""
        if (key := contrasts.tobytes()) not in self._known_degrees:
            number = self._stage(term)
            directions = np.linalg.solve(self._fit.stages[number].gram, self._local(number, contrasts).T).T
            self._known_degrees[key] = float(self._degrees(number, directions[None].astype(np.float64))[0])
        return self._known_degrees[key]

    def _degrees(self, number: int, directions: Floats) -> Floats:
        most = np.full(len(directions), self._fit.stages[number].residual_df)
        return np.minimum(self._corrections[number].degrees(directions), most) if self._corrections else most

    def _stage(self, term: Term) -> int:
        return int(self._fit.model.unit(term) == "share")

    def _local(self, number: int, contrasts: Floats) -> Floats:
        """Contrasts of the model's coefficients as contrasts of one stage's."""
        split = len(self._fit.stages[0].coefficients)
        return np.pad(contrasts[:, split:], ((0, 0), (1, 0))) if number else contrasts[:, :split]


def term_rows(terms: list[Term] | tuple[Term, ...]) -> Indices:
    return np.concatenate([np.arange(term.rows.start, term.rows.stop) for term in terms])


def _linearised(fit: Fit) -> tuple[Floats, Floats]:
    """How the estimating equations, and how the model's coefficients, change with the stages' coefficients."""
    if len(fit.stages) == 1:
        return fit.stages[0].gram, np.eye(len(fit.stages[0].gram))
    first, second = fit.stages
    # A higher base rent lowers every ratio, and so passes the first stage's error on to the second.
    passed_on = (second.matrix * (second.weights * second.response / first.fitted)) @ first.matrix.T
    slopes = np.block([[first.gram, np.zeros_like(passed_on.T)], [passed_on, second.gram]])
    split, reference = len(first.gram), second.coefficients[0]
    powers = np.where(np.arange(len(slopes) - 1) < split, 1, -1)
    jacobian = np.insert(np.diag(reference**powers), split, powers * fit.model.coefficients / reference, axis=1)
    return slopes, jacobian
