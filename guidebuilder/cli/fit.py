"""What `fit` prints."""

from guidebuilder.cli.check import show_notices
from guidebuilder.cli.tables import show_tables
from guidebuilder.cli.terminal import print_json, print_table, say, say_if_synthetic
from guidebuilder.pipeline.stages import Stages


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
    show_notices(stages)
