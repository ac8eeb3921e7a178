"""Draws the sample from the survey. Rows read = rows used + rows excluded."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from guidebuilder import law
from guidebuilder.arrays import Floats, Indices, Mask
from guidebuilder.errors import GuidebuilderError, listing, refuse
from guidebuilder.model.fit import Spec
from guidebuilder.model.flats import Flats
from guidebuilder.sample.flats import Drawn, draw_flats
from guidebuilder.sample.funnel import Funnel, Stage, apply_rules
from guidebuilder.sample.outliers import Judgement, judge
from guidebuilder.sample.plan import effects_to_judge_by
from guidebuilder.sample.screening import Screening
from guidebuilder.sample.slips import rent_slips
from guidebuilder.sample.values import Values
from guidebuilder.study import Study
from guidebuilder.survey.table import Survey


@dataclass(frozen=True)
class Sample(Drawn):
    """`with_outliers` has the flats before the outlier rule removed any.

    `rent` (per m²), `judgement`, `flagged` and the masks in `unanswered` run over all of the survey's rows.
    """

    with_outliers: Flats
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
    drawn = with_outliers = draw_flats(study, survey, values, rent, _remaining(funnel, unanswered))
    flats, rows = drawn.flats, drawn.rows
    verdict = judge(flats, Spec(effects_to_judge_by(study, flats)), area[rows])
    usual = np.maximum(verdict.expected, np.median(flats.rent) / 2)
    refuse(list(screening.slips(rent_slips(study, flats.rent, usual), rows)))
    judgement = Judgement(*(_by_row(part, rows, len(survey)) for part in vars(verdict).values()))
    limits = study.outliers
    if limits.remove_above is not None:
        beyond = np.abs(judgement.studentised) > limits.remove_above
        funnel.remove(beyond & ~kept, "outlier", law.OUTLIERS, limits.reason or "")
        drawn = draw_flats(study, survey, values, rent, _remaining(funnel, unanswered))
    return Sample(
        flats=drawn.flats,
        rows=drawn.rows,
        margins=drawn.margins,
        with_outliers=with_outliers.flats,
        stages=tuple(funnel.stages),
        values=values,
        rent=rent,
        judgement=judgement,
        flagged=funnel.remaining & np.logical_or.reduce(list(judgement.unusual(rent, limits).values())),
        unanswered=unanswered,
    )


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


def _remaining(funnel: Funnel, unanswered: Mapping[str, Mask]) -> Indices:
    rows = np.flatnonzero(funnel.remaining)
    if len(rows) < 2 * law.MIN_PUBLIC_FLATS:
        losses = [f"{len(s.rows)} as {s.reason or s.kind.replace('_', ' ')}" for s in funnel.stages if len(s.rows)]
        raise GuidebuilderError(
            f"Only {len(rows)} of {len(funnel.remaining)} rows are left, too few for a guide."
            + f" Excluded: {listing(losses)}." * bool(losses)
            + f" Answers are missing in {listing(unanswered)}." * bool(unanswered)
        )
    return rows
