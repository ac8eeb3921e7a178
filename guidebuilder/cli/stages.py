"""What `init`, `check` and `fit` print."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from guidebuilder import law
from guidebuilder.cli.tables import show_tables
from guidebuilder.cli.terminal import print_json, print_table, say, say_if_synthetic
from guidebuilder.errors import GuidebuilderError, listing
from guidebuilder.pipeline.stages import Stages

if TYPE_CHECKING:
    from guidebuilder.draft.proposal import Proposal

_REASONS = {
    "duplicate": "further response with the same identifier",
    "price_bound": "rent fixed by law or subsidy",
    "too_old": "neither agreed nor changed in the six years",
    "too_new": "agreed or changed after the reference date",
    "incomplete": "incomplete answers",
}
_MOST_FLAGGED = 20


def show_draft(proposal: "Proposal", study: Path) -> None:
    say(f"Wrote {study}. Read each line marked GUESS, above all the municipality and the reference date.")
    say(f"Rent: {proposal.rent.header}. Area: {proposal.area.header}.")
    say(f"Features: {listing((column.header for column, _ in proposal.features), 100)}.")
    try:
        sample = Stages.from_files(study).sample_summary
    except GuidebuilderError as error:
        say(f"\nBefore the study runs, these need your decision:\n\n{error}")
    else:
        say(f"It runs, with {sample.n_used:,} of {sample.n_read:,} rows. Next: guidebuilder check {study}")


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
        shown = f", the first {_MOST_FLAGGED}" * (len(flagged) > _MOST_FLAGGED)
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
    _show_notices(stages)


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


def _show_notices(stages: Stages) -> None:
    for notice in stages.sample.values.notices():
        say(f"Note: {notice}")


def show_fit(stages: Stages, compare: bool, as_json: bool) -> None:
    names = ("synthetic", "sample", "model", "selection", "tables", *["forms"] * compare)
    guide, parts = stages.guide, {name: stages.part(name) for name in names}
    if as_json:
        print_json(**parts, guide=guide, notices=list(stages.sample.values.notices()))
        return
    sample, model, tables = stages.sample_summary, stages.model_summary, parts["tables"]
    say_if_synthetic(guide.synthetic)
    say(f"{sample.n_used:,} of {sample.n_read:,} rows used. Form: {guide.form}.")
    if guide.form == "table":
        say("The tests are those of an additive regression, which plays no part in the table.")
    say(f"Adjusted R² {model.adjusted_r2:.3f}. Leave-one-out error {model.loo_rmse:.4f} €/m².\n")
    if selection := parts["selection"]:
        reasons = {step.effect: f" ({step.reason})" for step in selection.steps}
        outcomes = (
            (name, c.outcome + reasons.get(name, ""), "" if c.frequency is None else f"{c.frequency:.0%}")
            for name, c in selection.candidates.items()
        )
        print_table("Selection", ("", "Outcome", f"Chosen in {selection.resamples} resamples"), outcomes, 2)
    amounts = (
        (name, c.unit, c.cases, f"{c.estimate:+.4f}", f"{c.std_error:.4f}", f"{c.p_value:.4f}")
        for name, c in model.coefficients.items()
    )
    print_table("Coefficients", ("", "Unit", "Flats", "Estimate", "Std. error", "p"), amounts, 2)
    wholes = [(name, f"{s.edf:.2f} of {s.max_edf}", f"{s.p_value:.4f}") for name, s in model.smooths.items()]
    wholes += [(n, "", f"{p:.4f}") for n, p in model.p_values.items() if n not in model.coefficients | model.smooths]
    if wholes:
        print_table("Curves and categories as a whole", ("", "edf", "p"), wholes)
    if any(":" in name for name in model.p_values):
        say("Where a feature has an interaction, its own figures are those of the other feature's reference level.\n")
    show_tables(guide)
    say(f"Tables minus regression: mean {tables.mean_difference:+.3f}, RMS {tables.rms_difference:.3f} €/m².")
    if compare:
        rows = (
            (
                form,
                f"{r.rmse:.3f}",
                f"{r.bias:+.3f}",
                f"{r.coverage or 0:.1%}",
                "under 5" if r.refused is None else r.refused,
            )
            if r
            else (form, "cannot be fitted", "", "", "")
            for form, r in parts["forms"].items()
        )
        print_table(
            "\nEach form's printed guide on held-out flats", ("", "Error", "Bias", "Within span", "Refused"), rows
        )
    _show_notices(stages)
