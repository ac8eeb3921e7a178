"""From answers to the regression's terms. The design matrix has a row per coefficient."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dpotrf

from guidebuilder.arrays import Floats
from guidebuilder.errors import GuidebuilderError, listing
from guidebuilder.model.flats import Feature, Flats
from guidebuilder.model.spline import SplineBasis

MAX_COEFFICIENTS = 1000

Effect = tuple[str, ...]
"""A feature's name; or that and the feature by which its effect differs."""


class UnidentifiedError(GuidebuilderError):
    def __init__(self, message: str, effects: Sequence[Effect]) -> None:
        super().__init__(message)
        self.effects = effects


def effect_name(effect: Effect) -> str:
    return ":".join(effect)


@dataclass(frozen=True)
class Condition:
    """The flats that give one answer to a flag or category, or whose number reaches `threshold`."""

    row: int
    position: int
    name: str
    threshold: float | None = None

    def met(self, answers: Floats) -> Floats:
        own = answers[self.row]
        return np.where(own == self.position if self.threshold is None else own >= self.threshold, 1.0, 0.0)


@dataclass(frozen=True)
class Term:
    """Reads row `source` of the answers. An interaction has one term for each answer but the reference."""

    effect: Effect
    feature: Feature
    source: int
    rows: slice
    spline: SplineBasis | None = None
    centre: float = 0.0
    condition: Condition | None = None

    @property
    def names(self) -> list[str]:
        """Of the curve, or of each amount, such as "area", "location=2" and "bath:location=2"."""
        own = [f"{self.feature.name}={level}" for level in self.feature.levels[1:]] or [self.feature.name]
        return [f"{name}:{self.condition.name}" for name in own] if self.condition else own

    @property
    def penalised(self) -> slice:
        """All of a curve but its straight line."""
        return slice(self.rows.start + 1 if self.spline else self.rows.stop, self.rows.stop)

    def encode(self, values: Floats) -> Floats:
        """For flats that meet the condition."""
        if self.spline:
            return self.spline(values)
        if self.feature.kind == "category":
            return np.equal.outer(np.arange(1, len(self.feature.levels)), values).astype(np.float64)
        return values[None] - self.centre

    def applies(self, answers: Floats) -> Floats | float:
        return self.condition.met(answers) if self.condition else 1.0


def design(flats: Flats, effects: Sequence[Effect]) -> tuple[tuple[Term, ...], Floats]:
    """The terms, and their matrix below a first row of ones. An interaction comes after its first feature."""
    most = 1 + sum(_most_coefficients(flats, effect) for effect in effects)
    if most > MAX_COEFFICIENTS:
        raise GuidebuilderError(
            f"The model has {most:,} coefficients, and the limit is {MAX_COEFFICIENTS:,}. "
            "Merge levels or leave features out."
        )
    varied = flats.answers.min(axis=1) < flats.answers.max(axis=1)
    if constant := [effect for effect in effects if len(effect) == 1 and not varied[flats.position(effect[0])]]:
        names = listing(map(effect_name, constant), 50)
        message = f"The effect of {names} is not identified: every flat gives the same answer. Leave it out."
        raise UnidentifiedError(message, constant)
    matrix = np.empty((most, len(flats)))
    matrix[0] = 1
    terms: list[Term] = []
    means = flats.answers.mean(axis=1).tolist()
    for effect in effects:
        start = terms[-1].rows.stop if terms else 1
        if len(effect) == 1:
            source = flats.position(effect[0])
            terms.append(_main_term(flats, source, means[source], start, matrix))
            continue
        main = next(term for term in terms if term.effect == effect[:1])
        for condition in _conditions(flats, effect[1]):
            terms.append(
                _conditional_term(flats, replace(main, effect=effect, condition=condition), terms[-1].rows.stop, matrix)
            )
    return tuple(terms), matrix[: terms[-1].rows.stop if terms else 1]


def _main_term(flats: Flats, source: int, mean: float, start: int, matrix: Floats) -> Term:
    feature, answers = flats.features[source], flats.answers[source]
    if feature.kind == "spline":
        distinct, which = np.unique(answers, return_inverse=True)
        spline = SplineBasis.at_quantiles(distinct, feature.knots)
        table = spline(distinct)
        means = table @ np.bincount(which) / len(flats)
        term = Term((feature.name,), feature, source, slice(start, start + len(table)), spline.shifted(-means))
        table -= means[:, None]
        table.take(which, axis=1, out=matrix[term.rows], mode="clip")
        return term
    centre = mean if feature.kind == "linear" else 0.0
    term = Term((feature.name,), feature, source, slice(start, start + feature.choices - 1), centre=centre)
    matrix[term.rows] = term.encode(answers)
    return term


def _conditional_term(flats: Flats, main: Term, start: int, matrix: Floats) -> Term:
    """The main term once more, for some flats. If they cover only part of a curve, they get knots of their own."""
    applies, rows, spline = main.applies(flats.answers), matrix[main.rows], main.spline
    if spline and len(distinct := np.unique(flats.answers[main.source, np.flatnonzero(applies)])) > 1:
        seen = np.vstack([np.ones(len(distinct)), spline(distinct)])
        if len(distinct) < len(seen) or np.linalg.cond(seen / np.linalg.norm(seen, axis=1)[:, None]) > 1e4:
            spline = SplineBasis.at_quantiles(distinct, max(2, min(len(spline.knots), len(distinct) // 3)))
            spline = spline.shifted(-spline(distinct).mean(axis=1))
            rows = spline(flats.answers[main.source])
    term = replace(main, rows=slice(start, start + len(rows)), spline=spline)
    matrix[term.rows] = rows * applies
    return term


def _conditions(flats: Flats, name: str) -> Iterator[Condition]:
    feature, answers = flats.feature(name), flats[name]
    if feature.is_number:
        # It is cut in two near its median, at a value that can be a class edge.
        edge = float(np.round(np.median(answers), 0 if np.ptp(answers) >= 5 else 2))
        edge = edge if (answers % 1).any() else float(np.ceil(edge))
        if not answers.min() < edge <= answers.max():
            edge = float(answers[answers > answers.min()].min())
        yield Condition(flats.position(name), 1, f"{name}=≥{edge:g}", edge)
        return
    for position in range(1, feature.choices):
        yield Condition(
            flats.position(name), position, f"{name}={feature.levels[position]}" if feature.levels else name
        )


def _most_coefficients(flats: Flats, effect: Effect) -> int:
    first, *others = map(flats.feature, effect)
    own = (first.knots if first.kind == "spline" else first.choices) - 1
    return own * (others[0].choices - 1 if others else 1)


def fewest_cases(flats: Flats, effect: Effect) -> tuple[int, str]:
    """The number of flats that really gave the effect's rarest answer, or pair of answers, and which that is."""
    given, cell, labels = np.ones(len(flats), dtype=bool), np.zeros(len(flats), dtype=np.intp), [""]
    for name in effect:
        row, feature = flats.position(name), flats.feature(name)
        if flats.imputed is not None:
            given &= ~flats.imputed[row]
        if not feature.is_number:
            answers = [f'"{level}"' for level in feature.levels] or ["no", "yes"]
            labels = [f"{label} and {answer}".removeprefix(" and ") for label in labels for answer in answers]
            cell = cell * feature.choices + np.nan_to_num(flats.answers[row]).astype(np.intp)
    if len(labels) == 1:
        values = flats[effect[0]][given]
        return int((values != np.median(values)).sum()) if given.any() else 0, "a value other than the usual one"
    counts = np.bincount(cell[given], minlength=len(labels))
    return int(counts.min()), labels[counts.argmin()]


def _correlations(gram: Floats) -> Floats:
    lengths = np.sqrt(np.maximum(gram.diagonal(), np.finfo(float).tiny))
    correlations: Floats = gram / lengths / lengths[:, None]
    return correlations


def nearly_singular(gram: Floats, limit: float) -> bool:
    """The factorisation fails just if an eigenvalue is below the limit, and is quicker than finding that."""
    return bool(dpotrf(_correlations(gram) - limit * np.eye(len(gram)))[1])


def require_identified(terms: Sequence[Term], gram: Floats) -> None:
    """Refuse features that the data cannot tell apart, even where the penalty alone would."""
    if nearly_singular(gram, 1e-10):
        eigenvalues, directions = np.linalg.eigh(_correlations(gram))
        involved = np.square(directions[:, eigenvalues < 2e-10]).sum(axis=1) > 1e-8
        effects = list(dict.fromkeys(term.effect for term in terms if involved[term.rows].any()))
        names = listing(map(effect_name, effects), 50)
        raise UnidentifiedError(
            f"The model is not identified: the data cannot separate the effects of {names}. "
            "Some of these answers follow from the others, or a level has too few flats. "
            "Leave one of them out, merge levels, or use fewer knots.",
            effects,
        )
