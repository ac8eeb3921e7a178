"""What `benchmark` prints."""

from guidebuilder import law
from guidebuilder.challengers.scores import Accuracy, Benchmark, Difference, Explanation, Lever, Score
from guidebuilder.cli.terminal import print_json, print_table, say, say_if_synthetic
from guidebuilder.pipeline.stages import Stages

_GOALS = {"mean_rent": "move the mean rent by 1%", "cell": "move a cell by 5%", "significance": "end a significance"}


def show_benchmark(stages: Stages, result: Benchmark, as_json: bool) -> None:
    if as_json:
        print_json(synthetic=stages.study.guide.synthetic, sample=stages.sample_summary, benchmark=result)
        return
    say_if_synthetic(stages.study.guide.synthetic)
    say(f"{result.held_out_flats:,} flats were held out, in {result.folds:,} part{'s' * (result.folds > 1)}.\n")
    models = result.models.items()
    heads = ("", "Estimate", "Standard", "Minus spline", "Shared", "ρ", "Per flat", "ρ", "Plausible €/month")
    print_table(
        "Risks in €/m², with right answers and with one wrong one (≥: a lower bound)",
        heads,
        (_risks(*m) for m in models),
        2,
    )
    metrics = list(Accuracy.model_fields)[1:]
    for title, part in (("held-out", "held_out"), ("training", "training")):
        rows = (
            (name, *(f"{getattr(getattr(s, part), m):.3f} ({getattr(s, part + '_ranks')[m]:>2})" for m in metrics))
            for name, s in models
        )
        print_table(
            f"Accuracy on {title} flats, with ranks",
            ("", "R²", "Expl. variance", "MAE", "MSE", "MSLE", "Median AE"),
            rows,
        )
    scenarios = [f"{f.share:.0%} by {f.amount:+.0%}" for f in result.models["spline"].forgeries]
    shifts = ((name, *(f"{f.mean_shift:+.3f} / {f.worst_shift:+.3f}" for f in s.forgeries)) for name, s in models)
    print_table("Forged training rents: shift of the mean rent / of the worst group", ("", *scenarios), shifts)
    worst = max(result.models["spline"].forgeries, key=lambda forgery: abs(forgery.worst_shift)).worst_group
    say(f"The spline model's worst group is {worst or 'all flats'}.\n")
    used = ((name, _parameters(score)) for name, score in models if score.parameters)
    print_table("Parameters on all flats (*: chosen in training)", ("", ""), used, 2)
    levers = ((_GOALS[lever.goal], lever.action, lever.target, _responses(lever)) for lever in result.levers)
    print_table("Fewest responses found, each confirmed by a refit", ("To", "By", "Of", "Responses"), levers, 3)
    if result.explanation:
        _show_explanation(result.explanation)
    for name, error in result.failed.items():
        say(f"FAILED: {name}: {error}")


def _interval(difference: Difference | None) -> str:
    if difference is None:
        return "cannot be fitted"
    return (
        f"{difference.estimate:+.3f}"
        + (difference.lower is not None) * f" ({difference.lower or 0:+.3f} to {difference.upper or 0:+.3f})"
    )


def _risks(name: str, score: Score) -> tuple[str, ...]:
    one = score.by_k[1]
    return (
        name,
        score.estimate.replace("_", " "),
        f"{score.standard_risk:.3f}",
        _interval(score.difference) * (name != "spline"),
        "≥" * (not one.shared_exact) + f"{one.shared:.2f}",
        "≥" * (not one.shared_exact) + f"{one.rho.shared:.2f}",
        "≥" * (not one.per_flat_exact) + f"{one.per_flat:.2f}",
        "≥" * (not one.per_flat_exact) + f"{one.rho.per_flat:.2f}",
        f"{score.plausible.monthly_worst:.2f}",
    )


def _parameters(score: Score) -> str:
    listed = " ".join(f"{key}={value}{'*' * (key in score.tuned)}" for key, value in score.parameters.items())
    return listed + f" (learns from {score.trained_on} flats)" * bool(score.trained_on)


def _responses(lever: Lever) -> str:
    return str(lever.responses or f"under {law.MIN_PUBLIC_FLATS}") if lever.reached else "none found"


def _show_explanation(explanation: Explanation) -> None:
    rows = (
        (name, f"{c.guide:.3f}", f"{c.shap:.3f}", "" if c.correlation is None else f"{c.correlation:.2f}")
        for name, c in explanation.contributions.items()
    )
    print_table("Mean contribution in €/m²", ("", "Guide", f"SHAP of {explanation.model}", "Correlation"), rows)
    if explanation.proposals:
        tested = ((" × ".join(p.features), f"{p.strength:.3f}", _interval(p.change)) for p in explanation.proposals)
        heads = ("", "SHAP", "Change in the regression's risk")
        print_table(f"Strongest interactions in {explanation.interactions_from}", heads, tested)
        advice = f"This line under [model] in the study improves the regression:\n\n{explanation.line}\n"
        say(advice if explanation.line else "No interaction clearly improves the regression.")
