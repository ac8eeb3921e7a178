"""Smoothing parameters by restricted maximum likelihood (REML), from cross-products alone."""

from collections.abc import Sequence
from math import log

import numpy as np
from scipy.linalg.lapack import dpotrf, dsyev, dtrtri

from guidebuilder.arrays import Floats
from guidebuilder.errors import GuidebuilderError, listing
from guidebuilder.model.design import Term

MAX_STEPS = 200
_MAX_STRIDE = 4.0  # in log λ
_REACH = 30.0  # this far from the start, a curve is straight or unpenalised to working precision
_FLAT = 1e-7
_FLAT_ENOUGH = 1e-3  # accepted only where rounding error hides any further descent


class Criterion:
    """Minus twice the restricted log-likelihood with the scale profiled out, in log λ.

    `members[j]` is 1 for each coefficient that smoothing parameter j penalises.
    """

    def __init__(
        self, gram: Floats, moments: Floats, total_squares: float, effective_size: float, members: Floats
    ) -> None:
        self.gram, self.members, self.ranks = gram, members, members.sum(axis=1)
        self._moments, self._total_squares = moments, total_squares
        self._free = effective_size - (len(gram) - float(self.ranks.sum()))

    def __call__(self, log_lambdas: Floats) -> tuple[float, Floats, Floats]:
        """Value, gradient and Hessian."""
        lambdas = np.exp(log_lambdas)
        penalties = lambdas[:, None] * self.members
        inverse, log_determinant = inverted(self.gram, lambdas.dot(self.members))
        # On arrays this small, `dot` takes half as long as `@`.
        coefficients = inverse.dot(self._moments)
        explained = float(coefficients.dot(self._moments))
        # The floor keeps a perfect fit from taking the logarithm of rounding error.
        deviance = max(self._total_squares - explained, 1e-12 * self._total_squares, 1e-300)
        pulls = penalties * coefficients
        roughness = pulls.dot(coefficients) / deviance
        rise = self._free * roughness + penalties.dot(inverse.diagonal())
        hessian = -self._free * (pulls.dot(inverse).dot(pulls.T) * (2 / deviance) + roughness[:, None] * roughness)
        hessian -= penalties.dot(inverse * inverse).dot(penalties.T)
        hessian.ravel()[:: len(rise) + 1] += rise
        value = self._free * log(deviance) + log_determinant - float(self.ranks.dot(log_lambdas))
        return value, rise - self.ranks, hessian


def inverted(gram: Floats, penalty: Floats) -> tuple[Floats, float]:
    """The inverse and the log determinant of X'WX + S, from one factorisation. `penalty` is the diagonal of S."""
    matrix = gram.copy()
    matrix.ravel()[:: len(matrix) + 1] += penalty
    root, _ = dpotrf(matrix.T, overwrite_a=True)
    log_determinant = 2 * float(np.log(root.diagonal()).sum())
    half, _ = dtrtri(root, overwrite_c=True)
    return half.dot(half.T), log_determinant


def reml_penalty(
    terms: Sequence[Term], gram: Floats, moments: Floats, total_squares: float, effective_size: float
) -> Floats:
    """The diagonal of the penalty matrix at the optimum."""
    curves = [term for term in terms if term.penalised.start < term.penalised.stop]
    members = np.zeros((len(curves), len(gram)))
    for row, term in zip(members, curves, strict=True):
        row[term.penalised] = 1
    if not curves:
        return np.zeros(len(gram))
    return np.exp(_optimum(Criterion(gram, moments, total_squares, effective_size, members), curves)) @ members


def _optimum(criterion: Criterion, curves: Sequence[Term]) -> Floats:
    """Newton's method with step halving."""
    start: Floats = criterion.members @ np.log(criterion.gram.diagonal()) / criterion.ranks
    position = start
    value, gradient, hessian = criterion(position)
    for _ in range(MAX_STEPS):
        moving = (np.abs(gradient) > _FLAT) & ((start - position) * np.sign(gradient) < _REACH)
        if not moving.any():
            break
        step = _descent(gradient * moving, hessian * moving * moving[:, None])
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
    curvatures, axes, _ = dsyev(hessian)
    ascent: Floats = axes.dot(gradient.dot(axes) / np.maximum(np.abs(curvatures), 1e-9))
    return ascent * -min(1.0, _MAX_STRIDE / float(np.abs(ascent).max()))
