"""One penalised least-squares regression. Every model form is made of one or two of these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from guidebuilder.arrays import Floats, Indices
from guidebuilder.errors import GuidebuilderError
from guidebuilder.model.design import Term, require_identified
from guidebuilder.model.flats import effective_size
from guidebuilder.model.smoothing import inverted, reml_penalty

_BLOCK = 40_000  # entries at a time: such arrays stay in the processor's cache, and their memory is used again


def blocks(matrix: Floats) -> Iterator[slice]:
    step = max(_BLOCK // len(matrix), 512)
    return (slice(start, start + step) for start in range(0, matrix.shape[1], step))


def cross_product(matrix: Floats, roots: Floats) -> Floats:
    """X'DX, where `roots` are the square roots of the diagonal of D."""
    if (roots == 1).all():
        return matrix @ matrix.T
    total = np.zeros((len(matrix), len(matrix)))
    for block in blocks(matrix):
        scaled = matrix[:, block] * roots[block]
        total += scaled @ scaled.T
    return total


@dataclass(frozen=True)
class Regression:
    """`weights` are the sampling weights, with mean 1, and `inverse` is (X'WX + S)⁻¹.

    Where flats differ in precision, `matrix` and `response` are already multiplied by its square root. The first
    row of `matrix` holds that factor, as it is the intercept's.
    """

    terms: tuple[Term, ...]
    matrix: Floats
    response: Floats
    weights: Floats
    gram: Floats
    penalty: Floats
    inverse: Floats
    coefficients: Floats

    @classmethod
    def fit(
        cls,
        terms: Sequence[Term],
        matrix: Floats,
        response: Floats,
        weights: Floats,
        precision: Floats | None = None,
        penalty: Floats | None = None,
    ) -> Self:
        """Without a `penalty`, REML chooses it."""
        weights = weights / weights.mean()
        size = effective_size(weights)
        if size <= len(matrix):
            raise GuidebuilderError(
                f"The model is not identified: it has {len(matrix)} coefficients, but the sample counts as only "
                f"{size:.0f} flats. Use more flats, more even weights, fewer features or fewer knots."
            )
        mean = float(weights @ response) / len(response)
        if precision is not None:
            roots = np.sqrt(precision / precision.mean())
            matrix, response = matrix * roots, response * roots
        centred = response - mean * matrix[0]
        gram = cross_product(matrix, np.sqrt(weights))
        require_identified(terms, gram)
        moments = matrix @ (weights * centred)
        if penalty is None:
            penalty = reml_penalty(terms, gram, moments, float(weights @ np.square(centred)), size)
        inverse, _ = inverted(gram, penalty)
        coefficients = inverse @ moments
        coefficients[0] += mean
        return cls(tuple(terms), matrix, response, weights, gram, penalty, inverse, coefficients)

    @cached_property
    def residuals(self) -> Floats:
        return self.response - self.coefficients @ self.matrix

    @property
    def fitted(self) -> Floats:
        """On the scale of the response as it was given."""
        fitted: Floats = (self.response - self.residuals) / self.matrix[0]
        return fitted

    @property
    def left_out(self) -> Floats:
        """Each flat's fitted value under the fit without it, at fixed smoothing."""
        left_out: Floats = (self.response - self.residuals / (1 - self.leverage)) / self.matrix[0]
        return left_out

    @cached_property
    def edf(self) -> Floats:
        """Effective degrees of freedom of each coefficient."""
        return 1 - self.inverse.diagonal() * self.penalty

    @property
    def residual_df(self) -> float:
        return len(self.response) - float(self.edf.sum())

    @cached_property
    def squares(self) -> float:
        return float(self.weights @ np.square(self.residuals))

    @property
    def scale(self) -> float:
        return self.squares / self.residual_df

    @cached_property
    def leverage(self) -> Floats:
        leverage = np.empty(len(self.response))
        for block in blocks(self.matrix):
            part = self.matrix[:, block]
            leverage[block] = np.einsum("ij,ij->j", self.inverse @ part, part)
        return np.minimum(leverage * self.weights, 1 - 1e-10)

    def without(self, rows: Indices) -> tuple[float, float]:
        """Sum of squares and effective degrees of freedom once these coefficients are zero, at fixed smoothing."""
        through = np.linalg.solve(self.inverse[np.ix_(rows, rows)], self.inverse[rows]).T
        change = through @ self.coefficients[rows]
        squares = self.squares + 2 * change @ (self.penalty * self.coefficients) + change @ self.gram @ change
        diagonal = self.inverse.diagonal() - (through * self.inverse[:, rows]).sum(axis=1)
        return float(squares), float(len(diagonal) - len(rows) - diagonal @ self.penalty)
