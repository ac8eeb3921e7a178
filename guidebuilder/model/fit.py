"""The penalised least-squares fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from guidebuilder.arrays import Floats
from guidebuilder.errors import GuidebuilderError
from guidebuilder.model.design import Term, blocks, cross_product, design, require_identified
from guidebuilder.model.flats import Flats, effective_size
from guidebuilder.model.smoothing import reml_penalty


@dataclass(frozen=True)
class Model:
    """The fitted function, without the data that it came from."""

    terms: tuple[Term, ...]
    coefficients: Floats

    def term(self, name: str) -> Term:
        return next(term for term in self.terms if term.feature.name == name)

    def effect(self, term: Term, answers: Floats) -> Floats:
        distinct, which = np.unique(answers, return_inverse=True) if term.spline else (answers, ...)
        effects: Floats = (self.coefficients[term.rows] @ term.encode(distinct))[which]
        return effects

    def predict(self, answers: Floats) -> Floats:
        rents = np.full(answers.shape[1], self.coefficients[0])
        for term, row in zip(self.terms, answers, strict=True):
            rents += self.effect(term, row)
        return rents


@dataclass(frozen=True)
class Fit:
    """A model with what it was fitted to. `weights` have mean 1; `inverse` is (X'WX + S)⁻¹."""

    model: Model
    rent: Floats
    weights: Floats
    matrix: Floats
    gram: Floats
    penalty: Floats
    inverse: Floats

    @cached_property
    def fitted(self) -> Floats:
        return self.model.coefficients @ self.matrix

    @cached_property
    def residuals(self) -> Floats:
        return self.rent - self.fitted

    @cached_property
    def edf(self) -> Floats:
        """Effective degrees of freedom of each coefficient."""
        return 1 - self.inverse.diagonal() * self.penalty

    @property
    def residual_df(self) -> float:
        return len(self.rent) - float(self.edf.sum())

    @cached_property
    def scale(self) -> float:
        return float(self.weights @ np.square(self.residuals)) / self.residual_df

    @cached_property
    def leverage(self) -> Floats:
        leverage = np.empty(len(self.rent))
        for block in blocks(len(leverage)):
            part = self.matrix[:, block]
            leverage[block] = np.einsum("ij,ij->j", self.inverse @ part, part)
        return np.minimum(leverage * self.weights, 1 - 1e-10)

    @cached_property
    def loo_residuals(self) -> Floats:
        """Each flat's error under the fit without it, at fixed smoothing."""
        return self.residuals / (1 - self.leverage)

    @property
    def loo_rmse(self) -> float:
        return root_mean_square(self.loo_residuals, self.weights)

    @property
    def adjusted_r2(self) -> float:
        spread = root_mean_square(self.rent - np.average(self.rent, weights=self.weights), self.weights)
        return 1 - self.scale * (len(self.rent) - 1) / (len(self.rent) * spread**2)


def root_mean_square(errors: Floats, weights: Floats) -> float:
    return float(np.sqrt(weights @ np.square(errors) / weights.sum()))


def fit_additive(flats: Flats) -> Fit:
    terms, matrix = design(flats)
    weights = flats.weights / flats.weights.mean()
    size = effective_size(weights)
    if size <= len(matrix):
        raise GuidebuilderError(
            f"The model is not identified: it has {len(matrix)} coefficients, but the sample counts as only "
            f"{size:.0f} flats. Use more flats, more even weights, fewer features or fewer knots."
        )
    gram = cross_product(matrix, np.sqrt(weights))
    require_identified(terms, gram)
    mean = float(np.average(flats.rent, weights=weights))
    centred = flats.rent - mean
    moments = matrix @ (weights * centred)
    penalty = reml_penalty(terms, gram, moments, float(weights @ np.square(centred)), size)
    inverse = np.asarray(np.linalg.inv(gram + np.diag(penalty)), dtype=np.float64)
    coefficients = inverse @ moments
    coefficients[0] += mean
    return Fit(Model(terms, coefficients), flats.rent, weights, matrix, gram, penalty, inverse)
