"""The regression forms: amounts in euros, percentages, or factors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from guidebuilder.arrays import Floats
from guidebuilder.errors import GuidebuilderError, listing
from guidebuilder.model.design import Effect, Term, UnidentifiedError, design, effect_name
from guidebuilder.model.flats import Flats, root_mean_square
from guidebuilder.model.regression import Regression

Form = Literal["additive", "percent", "factors"]
Unit = Literal["euro", "share", "log"]

MAX_ITERATIONS = 500
_SMOOTHING_PASSES = 25


@dataclass(frozen=True)
class Spec:
    """`base` names the features of the base table. With `variance`, the scatter may depend on them."""

    effects: tuple[Effect, ...]
    form: Form = "additive"
    base: tuple[str, ...] = ()
    variance: bool = False

    @classmethod
    def of(cls, flats: Flats, *roles: str) -> Self:
        """An additive model of every feature that has one of these roles."""
        return cls(tuple((feature.name,) for feature in flats.features if feature.role in roles))

    def in_base(self, effect: Effect) -> bool:
        return len(effect) == 1 and effect[0] in self.base


@dataclass(frozen=True)
class Model:
    """The fitted function, without the data that it came from."""

    spec: Spec
    terms: tuple[Term, ...]
    coefficients: Floats

    def terms_of(self, effect: Effect) -> list[Term]:
        return [term for term in self.terms if term.effect == effect]

    def unit(self, term: Term | None) -> Unit:
        """Of a term's coefficients, or of the intercept."""
        if self.spec.form == "factors":
            return "log"
        return "share" if self.spec.form == "percent" and term and not self.spec.in_base(term.effect) else "euro"

    def effect(self, term: Term, values: Floats) -> Floats:
        distinct, which = np.unique(values, return_inverse=True) if term.spline else (values, ...)
        effects: Floats = (self.coefficients[term.rows] @ term.encode(distinct))[which]
        return effects

    def part(self, term: Term, answers: Floats) -> Floats:
        return self.effect(term, answers[term.source]) * term.applies(answers)

    def rent(self, level: Floats, shares: Floats | float) -> Floats:
        """From the sum of the parts in euros or logarithms, and the sum of those that are shares."""
        return np.exp(level) if self.spec.form == "factors" else level * (1 + shares)

    def predict(self, answers: Floats, offset: float = 0.0) -> Floats:
        """`offset` acts like a surcharge that every flat has."""
        level, shares = np.full(answers.shape[1], self.coefficients[0]), np.zeros(answers.shape[1])
        (shares if self.spec.form == "percent" else level)[:] += offset
        for term in self.terms:
            total = shares if self.unit(term) == "share" else level
            total += self.part(term, answers)
        return self.rent(level, shares)


@dataclass(frozen=True)
class Fit:
    """The percent form has two `stages`, for the base rent and for the ratio of rent to base rent."""

    model: Model
    flats: Flats
    stages: tuple[Regression, ...]

    def rents(self, by_stage: list[Floats]) -> Floats:
        return self.model.rent(by_stage[0], by_stage[1] - 1 if by_stage[1:] else 0.0)

    @cached_property
    def fitted(self) -> Floats:
        return self.rents([stage.fitted for stage in self.stages])

    @property
    def loo_rmse(self) -> float:
        """Exact at fixed smoothing for the additive form, and a first-order approximation for the others."""
        left_out = self.rents([stage.left_out for stage in self.stages])
        return root_mean_square(self.flats.rent - left_out, self.flats.weights)

    @property
    def edf(self) -> Floats:
        """Effective degrees of freedom of each of the model's coefficients."""
        return np.concatenate([self.stages[0].edf, *(stage.edf[1:] for stage in self.stages[1:])])


def fit_model(flats: Flats, spec: Spec) -> Fit:
    effects = sorted(spec.effects, key=lambda effect: (len(effect), not spec.in_base(effect)))
    terms, matrix = design(flats, effects)
    if spec.form == "percent":
        return _two_stages(flats, spec, terms, matrix)
    if spec.form == "factors":
        regression = _log_link(terms, matrix, flats.rent, flats.weights, power=1)
    else:
        regression = Regression.fit(terms, matrix, flats.rent, flats.weights)
        if spec.variance:
            squares = np.square(regression.residuals) / (1 - regression.leverage)
            scatter = design(flats, [effect for effect in effects if spec.in_base(effect)])
            precision = np.exp(-_log_link(*scatter, squares, flats.weights, power=2).fitted)
            regression = Regression.fit(terms, matrix, flats.rent, flats.weights, precision)
    return Fit(Model(spec, terms, regression.coefficients), flats, (regression,))


def fit_what_is_identified(flats: Flats, spec: Spec) -> Fit:
    """For part of the sample, which may lack an answer that one landlord alone gives. Such an effect counts as zero."""
    while True:
        try:
            return fit_model(flats, spec)
        except UnidentifiedError as error:
            lost = set(error.effects[-1])
            spec = replace(spec, effects=tuple(effect for effect in spec.effects if not lost <= set(effect)))


def _log_link(terms: tuple[Term, ...], matrix: Floats, response: Floats, weights: Floats, power: int) -> Regression:
    """A mean of exp(Xβ), and a variance in proportion to its `power`. The first passes also choose the smoothing."""
    level = np.full(len(response), np.log(np.average(response, weights=weights)))
    penalty: Floats | None = None
    stride, last = 1.0, np.zeros(len(level))
    for iteration in range(MAX_ITERATIONS):
        mean = np.exp(level)
        regression = Regression.fit(terms, matrix, level + response / mean - 1, weights, mean ** (2 - power), penalty)
        step = regression.fitted - level
        if (largest := float(np.abs(step).max())) < 1e-7:
            return regression
        if iteration >= _SMOOTHING_PASSES:
            # Heavy tails can make the passes circle. With the smoothing fixed, short enough steps always settle.
            penalty, stride = regression.penalty, stride * (0.7 if step @ last < 0 else 1)
        level, last = level + stride * step / max(largest, 1), step
    names = listing(dict.fromkeys(effect_name(term.effect) for term in terms), 50)
    raise GuidebuilderError(
        f"The fit of {names} on the log scale did not converge. Check the flagged rents, or use another form."
    )


def _two_stages(flats: Flats, spec: Spec, terms: tuple[Term, ...], matrix: Floats) -> Fit:
    in_base = [term for term in terms if spec.in_base(term.effect)]
    split = in_base[-1].rows.stop if in_base else 1
    first = Regression.fit(in_base, matrix[:split], flats.rent, flats.weights)
    others = [
        replace(term, rows=slice(term.rows.start - split + 1, term.rows.stop - split + 1))
        for term in terms[len(in_base) :]
    ]
    second = Regression.fit(others, matrix[np.r_[0, split : len(matrix)]], flats.rent / first.fitted, flats.weights)
    # The second intercept moves into the base rent, so that a flat without surcharges pays just that.
    reference = second.coefficients[0]
    if min(first.fitted.min(), reference) <= 0:
        raise GuidebuilderError("The percent form gives a base rent of zero or less here. Use another form.")
    coefficients = np.concatenate([first.coefficients * reference, second.coefficients[1:] / reference])
    return Fit(Model(spec, terms, coefficients), flats, (first, second))
