"""Draws the sample from the survey. Rows read = rows used + rows excluded."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from guidebuilder import law
from guidebuilder.arrays import Floats, Indices, Mask
from guidebuilder.errors import GuidebuilderError, listing, refuse
from guidebuilder.model.flats import Feature, Flats
from guidebuilder.sample.funnel import Funnel, Stage, apply_rules
from guidebuilder.sample.outliers import Judgement, judge
from guidebuilder.sample.screening import Screening, group_codes, rare_answers
from guidebuilder.sample.slips import rent_slips
from guidebuilder.sample.values import Values
from guidebuilder.sample.weights import Margin, weigh
from guidebuilder.spelling import code
from guidebuilder.study import Study
from guidebuilder.survey.table import Survey


@dataclass(frozen=True)
class Sample:
    """`rows` gives each flat's position in the survey.

    `rent` (per m²), `judgement`, `flagged` and the masks in `unanswered` run over all of the survey's rows.
    """

    flats: Flats
    rows: Indices
    area: Floats
    margins: tuple[Margin, ...]
    stages: tuple[Stage, ...]
    values: Values
    rent: Floats
    judgement: Judgement
    flagged: Mask
    unanswered: Mapping[str, Mask]


def select_sample(study: Study, survey: Survey) -> Sample:
    values = Values(study, survey)
    problems = list(survey.problems)
    funnel = apply_rules(study, survey, values, problems)
    kept = np.zeros(len(survey), dtype=bool)
    for decision, rows in zip(study.decisions, survey.decided, strict=True):
        kept[rows] = decision.action == "keep"
    area, rent = values[study.survey.area], values[study.survey.rent_column]
    if study.survey.rent:
        rent = np.divide(rent, area, out=np.full(len(area), np.nan), where=area > 0)
    screening = Screening(study, survey, values, kept)
    refuse([*problems, *screening.problems(np.flatnonzero(funnel.remaining), rent)])

    unanswered = _remove_incomplete(study, values, funnel)
    rows, flats = _flats(study, values, rent, funnel, unanswered)
    verdict = judge(flats, area[rows])
    usual = np.maximum(verdict.expected, np.median(flats.rent) / 2)
    refuse(list(screening.slips(rent_slips(study, flats.rent, usual), rows)))
    judgement = Judgement(*(_by_row(part, rows, len(survey)) for part in vars(verdict).values()))
    limits, distance = study.outliers, np.abs(judgement.studentised)
    if limits.remove_above is not None:
        funnel.remove((distance > limits.remove_above) & ~kept, "outlier", law.OUTLIERS, limits.reason or "")
        rows, flats = _flats(study, values, rent, funnel, unanswered)
    flagged = funnel.remaining & np.logical_or.reduce(list(judgement.unusual(rent, limits).values()))

    margins = tuple(_margins(study, values, flats, rows))
    flats = replace(flats, weights=weigh(flats.weights, margins, study.weights.trim))
    return Sample(flats, rows, area[rows], margins, tuple(funnel.stages), values, rent, judgement, flagged, unanswered)


def _by_row(values: Floats, rows: Indices, count: int) -> Floats:
    spread = np.full(count, np.nan)
    spread[rows] = values
    return spread


def _remove_incomplete(study: Study, values: Values, funnel: Funnel) -> dict[str, Mask]:
    """Remove rows that lack a needed answer, and say which column each of them lacks."""
    weights = study.weights
    names = [study.survey.rent_column, study.survey.area, weights.column, *weights.strata, *weights.margins]
    imputed = {name for name, feature in study.features.items() if feature.impute}
    lacking = dict(funnel.undecided)
    for name in {*filter(None, names), *study.features} - imputed:
        lacking[name] = lacking.get(name, False) | np.isnan(values[name])
    funnel.remove(np.logical_or.reduce(list(lacking.values())), "incomplete", law.CLEANING)
    removed = np.zeros_like(funnel.remaining)
    removed[funnel.stages[-1].rows] = True
    return dict(values.unknown_sources({name: rows & removed for name, rows in lacking.items()}))


def _flats(
    study: Study, values: Values, rent: Floats, funnel: Funnel, unanswered: Mapping[str, Mask]
) -> tuple[Indices, Flats]:
    rows = np.flatnonzero(funnel.remaining)
    if len(rows) < 2 * law.MIN_PUBLIC_FLATS:
        losses = [f"{len(s.rows)} as {s.reason or s.kind.replace('_', ' ')}" for s in funnel.stages if len(s.rows)]
        raise GuidebuilderError(
            f"Only {len(rows)} of {len(rent)} rows are left, too few for a guide."
            + f" Excluded: {listing(losses)}." * bool(losses)
            + f" Answers are missing in {listing(unanswered)}." * bool(unanswered)
        )
    features = tuple(
        Feature(name, feature.kind, tuple(feature.levels), feature.knots or Feature.knots, feature.impute)
        for name, feature in study.features.items()
    )
    answers = np.empty((len(features), len(rent)))
    for row, feature in zip(answers, features, strict=True):
        row[:] = values[feature.name]
        if feature.levels:
            position = _group(values.words(feature.name), [code(level) for level in feature.levels])
            row[:] = np.where(position < 0, np.nan, position)
    weights = values[study.weights.column] if study.weights.column else np.ones(len(rent))
    area = values[study.survey.area]
    groups = [
        _group(values.words(name), group_codes(study, name, sizes)).astype(np.float64)
        for name, sizes in (study.weights.strata | study.weights.margins).items()
    ]
    rows = _in_canonical_order(rows, [rent, area, weights, *answers, *groups])
    answers = answers.take(rows, axis=1)
    gaps = np.isnan(answers)
    flats = Flats(features, answers, rent[rows], weights[rows], gaps if gaps.any() else None)
    refuse(list(rare_answers(flats)))
    return rows, flats.imputed_from(flats)


def _in_canonical_order(rows: Indices, columns: list[Floats]) -> Indices:
    """An order that depends on the answers alone, so that sorting the file changes no fold and no sum."""
    key = np.zeros(len(rows), dtype=np.uint64)
    for column in columns:
        # Single precision, so that the last digits which one file format keeps and another drops do not count.
        bits = np.nan_to_num(column[rows].astype(np.float32) + 0, nan=-1).view(np.uint32)
        key = (key ^ (key >> np.uint64(29)) ^ bits) * np.uint64(0x9E3779B97F4A7C15)
    return rows[np.argsort(key, kind="stable")]


def _group(words: pd.Categorical, codes: list[str]) -> Indices:
    position = {word: index for index, word in enumerate(codes)}
    return np.array([*(position.get(word, -1) for word in words.categories), -1], dtype=np.intp).take(words.codes)


def _margins(study: Study, values: Values, flats: Flats, rows: Indices) -> Iterator[Margin]:
    for is_strata, groups in ((True, study.weights.strata), (False, study.weights.margins)):
        for name, sizes in groups.items():
            codes = group_codes(study, name, sizes)
            words: pd.Categorical[Any] = values.words(name)[rows]
            if name in study.features and study.features[name].impute:
                keys = [code(level) for level in study.levels(name)]
                words = pd.Categorical([keys[int(a)] if keys else code(repr(a)) for a in flats[name].tolist()])
            if (group := _group(words, codes)).min() < 0:
                raise GuidebuilderError(f"The imputed value of {name} is none of its groups under [weights].")
            levels = {code(key): label for key, label in study.levels(name).items()}
            labels = tuple(levels.get(word, given) for word, given in zip(codes, sizes, strict=True))
            population = np.array(list(sizes.values()))
            yield Margin(name, is_strata, labels, population / population.sum(), group)
