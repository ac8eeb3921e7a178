"""The judgements that the documents state, each computed from the results."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from guidebuilder import law
from guidebuilder.evidence.groups import Bias
from guidebuilder.evidence.results import Results
from guidebuilder.evidence.validation import Coverage
from guidebuilder.guide import Guide
from guidebuilder.study import Study

# Ours: where an overlap of features, or a group's coverage by the span, is worth a sentence.
CONCURVITY, INFLATION, COVERAGE_WITHIN = 0.8, 10, 0.1


@dataclass(frozen=True)
class Findings:
    """`advantage` is the share by which the best challenger's standard risk is below the spline's."""

    insignificant: tuple[str, ...]
    stiff_curves: tuple[str, ...]
    best_challenger: str | None
    advantage: float
    standing: str
    clearly_better: tuple[str, ...]
    explained: float
    best_is_behind: bool
    sturdier: tuple[str, ...]
    weakest_feature: str
    within_span: float
    biased: tuple[Bias, ...]
    overlapping: tuple[str, ...]
    best_form: str
    form_advantage: float
    uneven_groups: tuple[Coverage, ...]
    strongest_variant: str | None

    @classmethod
    def of(cls, study: Study, guide: Guide, results: Results) -> Self:
        model, scores = results.model, dict(results.benchmark.models)
        spline = scores.pop("spline")
        others = {name: score for name, score in scores.items() if name != "guide"}
        best = min(others, key=lambda name: others[name].standard_risk, default=None)
        advantage = 1 - others[best].standard_risk / spline.standard_risk if best else 0.0
        better = tuple(name for name, score in others.items() if (score.difference.upper or 0) < 0)
        priced = [name for name in model.p_values if set(name.split(":")) <= set(guide.questions)]
        forms = {form: outcome.rmse for form, outcome in results.forms.items() if outcome}
        aimed_at = 1 - 2 * float(Fraction(study.tables.span_trim))
        moves = {n: abs(v.mean_rent) for n, v in results.sensitivity.variants.items() if v.mean_rent is not None}
        diagnostics = results.diagnostics
        return cls(
            biased=tuple(group for group in results.bias if group.significant),
            overlapping=(
                *(name for name, share in diagnostics.concurvity.items() if share > CONCURVITY and ":" not in name),
                *(name for name, factor in diagnostics.inflation.items() if factor > INFLATION),
            ),
            best_form=min(forms, key=forms.__getitem__),
            form_advantage=1 - min(forms.values()) / results.validation.rmse,
            uneven_groups=tuple(
                group
                for group in results.validation.groups
                if group.count >= law.CELL_FLATS.value and abs(group.coverage - aimed_at) > COVERAGE_WITHIN
            ),
            strongest_variant=max(moves, key=moves.__getitem__, default=None),
            insignificant=tuple(name for name in priced if model.p_values[name] >= study.model.significance),
            stiff_curves=tuple(name for name, s in model.smooths.items() if s.max_edf > 2 and s.edf > 0.9 * s.max_edf),
            best_challenger=best,
            advantage=advantage,
            standing="beaten" if better else "level" if advantage > 0 else "best",
            clearly_better=better,
            best_is_behind=bool(best and (others[best].difference.lower or 0) > 0),
            explained=1 - (results.tables.rmse / model.rent_deviation) ** 2
            if guide.form == "table"
            else model.adjusted_r2,
            sturdier=tuple(
                name
                for name, score in others.items()
                if score.by_k[1].per_flat_exact and score.adversarial_risk.per_flat < spline.adversarial_risk.per_flat
            ),
            weakest_feature=max(spline.by_feature, key=lambda name: spline.by_feature[name].per_flat),
            within_span=1 - results.tables.below_span - results.tables.above_span,
        )
