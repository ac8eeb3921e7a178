"""Smoothing parameters by restricted maximum likelihood (REML), from cross-products alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from guidebuilder.arrays import Floats
from guidebuilder.errors import GuidebuilderError, listing
from guidebuilder.model.design import Term

MAX_STEPS = 200
_MAX_STRIDE = 4.0  # in log λ
_REACH = 30.0  # this far from the start, a curve is straight or unpenalised to working precision
_FLAT = 1e-7
_FLAT_ENOUGH = 1e-3  # accepted only where rounding error hides any further descent


@dataclass(frozen=True)
class Criterion:
    """Minus twice the restricted log-likelihood with the scale profiled out, in log λ.

    `members[j]` is 1 for each coefficient that smoothing parameter j penalises.
    """

    gram: Floats
    moments: Floats
    total_squares: float
    effective_size: float
    members: Floats

    def __call__(self, log_lambdas: Floats) -> tuple[float, Floats, Floats]:
        """Value, gradient and Hessian."""
        ranks = self.members.sum(axis=1)
        free = self.effective_size - (len(self.gram) - ranks.sum())
        penalties = np.exp(log_lambdas)[:, None] * self.members
        penalised = self.gram + np.diag(penalties.sum(axis=0))
        inverse = np.linalg.inv(penalised)
        coefficients = inverse @ self.moments
        # The floor keeps a perfect fit from taking the logarithm of rounding error.
        deviance = max(self.total_squares - float(coefficients @ self.moments), 1e-12 * self.total_squares, 1e-300)
        pulls = penalties * coefficients
        roughness = pulls @ coefficients / deviance
        traces = penalties @ inverse.diagonal()
        value = free * np.log(deviance) + np.linalg.slogdet(penalised)[1] - ranks @ log_lambdas
        gradient = free * roughness + traces - ranks
        hessian = (
            np.diag(gradient + ranks)
            - free * (2 * pulls @ inverse @ pulls.T / deviance + np.outer(roughness, roughness))
            - penalties @ np.square(inverse) @ penalties.T
        )
        return float(value), gradient, hessian


def reml_penalty(
    terms: Sequence[Term], gram: Floats, moments: Floats, total_squares: float, effective_size: float
) -> tuple[Floats, Floats]:
    """The diagonal of the penalty matrix S at the optimum, and (X'WX + S)⁻¹."""
    curves = [term for term in terms if term.penalised.start < term.penalised.stop]
    members = np.zeros((len(curves), len(gram)))
    for row, term in zip(members, curves, strict=True):
        row[term.penalised] = 1
    penalty = np.zeros(len(gram))
    if curves:
        penalty = np.exp(_optimum(Criterion(gram, moments, total_squares, effective_size, members), curves)) @ members
    return penalty, np.asarray(np.linalg.inv(gram + np.diag(penalty)), dtype=np.float64)


def _optimum(criterion: Criterion, curves: Sequence[Term]) -> Floats:
    """Newton's method with step halving."""
    start: Floats = criterion.members @ np.log(criterion.gram.diagonal()) / criterion.members.sum(axis=1)
    position = start
    value, gradient, hessian = criterion(position)
    for _ in range(MAX_STEPS):
        moving = (np.abs(gradient) > _FLAT) & ((start - position) * np.sign(gradient) < _REACH)
        if not moving.any():
            break
        step = np.zeros(len(curves))
        step[moving] = _descent(gradient[moving], hessian[np.ix_(moving, moving)])
        for _ in range(20):
            trial = criterion(position + step)
            if trial[0] <= value + 1e-13 * abs(value):
                break
            step /= 2
        else:
            break
        position = position + step
        value, gradient, hessian = trial
    unsettled = ~(np.abs(gradient) < _FLAT_ENOUGH)
    if unsettled.any():
        names = [term.names[0] for term, failed in zip(curves, unsettled, strict=True) if failed]
        raise GuidebuilderError(
            f"The fit did not converge: no best smoothness was found for {listing(names)}. "
            'Use fewer knots or kind = "linear" there, and check that no feature restates the rent.'
        )
    return position


def _descent(gradient: Floats, hessian: Floats) -> Floats:
    """Newton's step, turned downhill wherever the criterion curves the wrong way."""
    curvatures, axes = np.linalg.eigh(hessian)
    step: Floats = -axes @ (gradient @ axes / np.maximum(np.abs(curvatures), 1e-9))
    return step * min(1.0, _MAX_STRIDE / float(np.abs(step).max()))
