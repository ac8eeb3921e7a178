"""From answers to the regression's terms. The design matrix has a row per coefficient."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from guidebuilder.arrays import Floats
from guidebuilder.errors import GuidebuilderError, listing, refuse
from guidebuilder.model.flats import Feature, Flats
from guidebuilder.model.spline import SplineBasis

MAX_COEFFICIENTS = 1000
_BLOCK = 4096  # flats at a time, so that temporary arrays stay in the processor's cache


@dataclass(frozen=True)
class Term:
    feature: Feature
    rows: slice
    spline: SplineBasis | None = None
    centre: float = 0.0

    @property
    def penalised(self) -> slice:
        """All of a curve but its straight line."""
        return slice(self.rows.start + 1 if self.spline else self.rows.stop, self.rows.stop)

    def encode(self, answers: Floats) -> Floats:
        if self.spline:
            return self.spline(answers)
        if self.feature.kind == "category":
            return np.equal.outer(np.arange(1, len(self.feature.levels)), answers).astype(np.float64)
        return answers[None] - self.centre


def design(flats: Flats) -> tuple[tuple[Term, ...], Floats]:
    """The terms, and their matrix below a first row of ones for the intercept."""
    refuse([problem for feature in flats.features for problem in _unvaried(feature, flats)])
    most = 1 + sum(_most_coefficients(feature) for feature in flats.features)
    if most > MAX_COEFFICIENTS:
        raise GuidebuilderError(
            f"The model has {most:,} coefficients, and the limit is {MAX_COEFFICIENTS:,}. "
            "Merge levels or leave features out."
        )
    matrix = np.empty((most, len(flats)))
    matrix[0] = 1
    terms: list[Term] = []
    start = 1
    for feature, answers in zip(flats.features, flats.answers, strict=True):
        if feature.kind == "spline":
            distinct, which, counts = np.unique(answers, return_inverse=True, return_counts=True)
            spline = SplineBasis.at_quantiles(distinct, feature.knots)
            table = spline(distinct)
            means = table @ counts / len(flats)
            term = Term(feature, slice(start, start + len(table)), spline.shifted(-means))
            np.take(table - means[:, None], which, axis=1, out=matrix[term.rows], mode="clip")
        else:
            centre = float(answers.mean()) if feature.kind == "linear" else 0.0
            term = Term(feature, slice(start, start + _most_coefficients(feature)), centre=centre)
            matrix[term.rows] = term.encode(answers)
        terms.append(term)
        start = term.rows.stop
    return tuple(terms), matrix[:start]


def _most_coefficients(feature: Feature) -> int:
    return {"spline": feature.knots - 1, "category": len(feature.levels) - 1}.get(feature.kind, 1)


def _unvaried(feature: Feature, flats: Flats) -> Iterator[str]:
    answers = flats[feature.name]
    if answers.min() == answers.max():
        yield (
            f"The effect of {feature.name} is not identified: every flat gives the same answer. Leave the feature out."
        )


def blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK))


def cross_product(matrix: Floats, roots: Floats) -> Floats:
    """X'DX, where `roots` are the square roots of the diagonal of D."""
    total = np.zeros((len(matrix), len(matrix)))
    for block in blocks(len(roots)):
        scaled = matrix[:, block] * roots[block]
        total += scaled @ scaled.T
    return total


def require_identified(terms: tuple[Term, ...], gram: Floats) -> None:
    """Refuse features that the data cannot tell apart, even where the penalty alone would."""
    lengths = np.sqrt(np.maximum(gram.diagonal(), np.finfo(float).tiny))
    eigenvalues, directions = np.linalg.eigh(gram / np.outer(lengths, lengths))
    flat = eigenvalues < 1e-10
    if flat.any():
        involved = np.square(directions[:, flat]).sum(axis=1) > 1e-8
        names = [term.feature.name for term in terms if involved[term.rows].any()]
        raise GuidebuilderError(
            f"The model is not identified: the data cannot separate the effects of {listing(names, 50)}. "
            "Some of these answers follow from the others, or a level has no flats. "
            "Leave one of them out, or merge levels."
        )
