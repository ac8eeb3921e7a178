"""What `check` prints."""

from typing import Any

import numpy as np

from guidebuilder import law
from guidebuilder.cli.terminal import print_json, print_table, say, say_if_synthetic
from guidebuilder.pipeline.stages import Stages

_REASONS = {
    "duplicate": "further response with the same identifier",
    "price_bound": "rent fixed by law or subsidy",
    "too_old": "neither agreed nor changed in the six years",
    "too_new": "agreed or changed after the reference date",
    "incomplete": "incomplete answers",
}
_MOST_FLAGGED = 20


def show_check(stages: Stages, as_json: bool) -> None:
    study, sample, summary = stages.study, stages.sample, stages.sample_summary
    funnel = [(stage.reason or _REASONS[stage.kind], stage.provision, len(stage.rows)) for stage in sample.stages]
    stages.voice  # noqa: B018  (reading the office's own files is their check)
    flagged, notices = _flagged(stages), list(sample.values.notices())
    if as_json:
        excluded = [dict(zip(("reason", "provision", "count"), stage, strict=True)) for stage in funnel]
        print_json(synthetic=study.guide.synthetic, sample=summary, funnel=excluded, flagged=flagged, notices=notices)
        return
    say_if_synthetic(study.guide.synthetic)
    rows = [("Rows read", "", summary.n_read), *((f"− {reason}", *rest) for reason, *rest in funnel)]
    print_table("Exclusions", ("", "", "Rows"), [*rows, ("= Rows used", "", summary.n_used)], 2)
    if sample.unanswered:
        counts = ((name, int(rows.sum())) for name, rows in sample.unanswered.items())
        print_table("Missing answers in the incomplete rows", ("Column", "Rows"), counts)
    for name, answers in sample.values.answers_in_rules():
        print_table(f"Answers to {name}, which rules use", ("", "Named in a rule", "Rows"), answers, 2)
    for margin in sample.margins:
        shares = (
            margin.population,
            margin.shares(np.ones(summary.n_used)),
            margin.shares(sample.flats.weights),
        )
        lines = (
            (label, *(f"{share:.1%}" for share in row)) for label, *row in zip(margin.labels, *shares, strict=True)
        )
        print_table(f"Weights by {margin.name}", ("", "Population", "Sample", "Weighted"), lines)
    if flagged:
        shown = f". The {_MOST_FLAGGED} most unusual; --json lists all" * (len(flagged) > _MOST_FLAGGED)
        heads = ("File", "Row", "Id", "Why", "€/m²", "Expected", "Residual")
        keys = ("file", "row", "id", "why", "rent_per_m2", "expected", "residual")
        cells = (
            [f"{flat[k]:.2f}" if isinstance(flat[k], float) else flat[k] for k in keys]
            for flat in flagged[:_MOST_FLAGGED]
        )
        print_table(f"Unusual flats, which stay in the sample: {len(flagged)}{shown}", heads, cells, 4)
    say(f"Mean rent {summary.mean_rent:.2f} €/m², mean area {summary.mean_area:.1f} m².")
    say(f"Effective sample size {summary.effective_size:,.0f}.")
    if summary.response_rate:
        say(f"Response rate {summary.response_rate:.1%}.")
    for group in summary.tenancies:
        kinds = {"new": "New lets", "changed": "Changed rents", "unknown": "Start of tenancy unknown"}
        say(
            f"{kinds[group.label]}: "
            + (f"{group.weighted:.1%}." if group.weighted else f"under {law.MIN_PUBLIC_FLATS} flats.")
        )
    show_notices(stages)


def _flagged(stages: Stages) -> list[dict[str, Any]]:
    """The most unusual first."""
    survey, sample, name = stages.survey, stages.sample, stages.study.survey.id
    judgement, rows = sample.judgement, np.flatnonzero(sample.flagged)
    marks = judgement.unusual(sample.rent, stages.study.outliers)
    return [
        {
            "file": survey.files[survey.file_of[row]],
            "row": int(survey.row_of[row]),
            "id": survey.spellings[name][row].as_py() if name else "",
            "why": ", ".join(why for why, marked in marks.items() if marked[row]),
            "rent_per_m2": round(float(sample.rent[row]), 2),
            "expected": round(float(judgement.expected[row]), 2),
            "residual": round(float(judgement.studentised[row]), 2),
        }
        for row in rows[np.argsort(-np.abs(judgement.studentised[rows]))]
    ]


def show_notices(stages: Stages) -> None:
    for notice in stages.sample.values.notices():
        say(f"Note: {notice}")
