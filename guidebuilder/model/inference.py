"""Standard errors, tests and bands. docs/methods.md gives the formulas and what they leave out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.special import fdtrc, stdtr, stdtrit

from guidebuilder.arrays import Floats
from guidebuilder.model.design import Term, cross_product
from guidebuilder.model.fit import Fit, Model

Errors = Literal["robust", "classical"]
INTERCEPT = "(intercept)"


@dataclass(frozen=True)
class Estimate:
    estimate: float
    std_error: float
    p_value: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Inference:
    model: Model
    covariance: Floats
    unpenalised: Floats
    unpenalised_covariance: Floats
    residual_df: float
    significance: float

    @classmethod
    def of(cls, fit: Fit, errors: Errors = "robust", significance: float = 0.05) -> Self:
        if errors == "robust":
            score_variance = cross_product(fit.matrix, fit.weights * fit.loo_residuals)
        else:
            score_variance = fit.scale * fit.gram
        # The penalty's share allows for the bias that smoothing brings, as mgcv's covariance does.
        covariance = fit.inverse @ (score_variance + fit.scale * np.diag(fit.penalty)) @ fit.inverse
        plain = np.linalg.inv(fit.gram)
        unpenalised = fit.model.coefficients + plain @ (fit.penalty * fit.model.coefficients)
        return cls(fit.model, covariance, unpenalised, plain @ score_variance @ plain, fit.residual_df, significance)

    @property
    def critical_value(self) -> float:
        return float(stdtrit(self.residual_df, 1 - self.significance / 2))

    def estimates(self) -> dict[str, Estimate]:
        """Every amount that is not part of a curve, by names such as "bath" and "location=2"."""
        names, rows = zip(*self._contrasts(), strict=True)
        contrasts = np.array(rows)
        values = contrasts @ self.model.coefficients
        errors = _standard_errors(contrasts, self.covariance)
        p_values = 2 * stdtr(self.residual_df, -np.abs(values) / np.maximum(errors, 1e-100))
        margins = self.critical_value * errors
        table = np.column_stack([values, errors, p_values, values - margins, values + margins])
        return {name: Estimate(*row) for name, row in zip(names, table.tolist(), strict=True)}

    def _contrasts(self) -> Iterator[tuple[str, Floats]]:
        unit = np.eye(len(self.covariance))
        yield INTERCEPT, unit[0] - sum(term.centre * unit[term.rows.start] for term in self.model.terms)
        for term in self.model.terms:
            name = term.feature.name
            if term.feature.kind == "category":
                names = [f"{name}={level}" for level in term.feature.levels[1:]]
                yield from zip(names, unit[term.rows], strict=True)
            elif not term.spline:
                yield name, unit[term.rows.start]

    def p_value(self, term: Term) -> float:
        """Wald test that a whole term is zero. It is made before smoothing, whose choice would bias it."""
        values = self.unpenalised[term.rows]
        statistic = values @ np.linalg.solve(self.unpenalised_covariance[term.rows, term.rows], values)
        return float(fdtrc(len(values), self.residual_df, statistic / len(values)))

    def margins(self, term: Term, answers: Floats) -> Floats:
        """Half the width of the pointwise confidence band around a term's effect."""
        errors = _standard_errors(term.encode(answers).T, self.covariance[term.rows, term.rows])
        return self.critical_value * errors


def _standard_errors(contrasts: Floats, covariance: Floats) -> Floats:
    errors: Floats = np.sqrt(np.maximum(np.einsum("ij,ij->i", contrasts @ covariance, contrasts), 0))
    return errors
