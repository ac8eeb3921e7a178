"""The judgements that the documents state, each computed from the results."""

from dataclasses import dataclass
from typing import Self

from guidebuilder.evidence.results import Results
from guidebuilder.study import Study

# Ours: a challenger within this share of the spline's risk counts as level with it.
LEVEL_WITHIN = 0.02


@dataclass(frozen=True)
class Findings:
    """`advantage` is the share by which the best challenger's standard risk is below the spline's."""

    insignificant: tuple[str, ...]
    stiff_curves: tuple[str, ...]
    best_challenger: str | None
    advantage: float
    standing: str
    sturdier: tuple[str, ...]
    weakest_feature: str
    within_span: float

    @classmethod
    def of(cls, study: Study, results: Results) -> Self:
        model, scores = results.model, dict(results.benchmark.models)
        spline = scores.pop("spline")
        best = min(scores, key=lambda name: scores[name].standard_risk, default=None)
        advantage = 1 - scores[best].standard_risk / spline.standard_risk if best else 0.0
        return cls(
            insignificant=tuple(name for name, p in model.p_values.items() if p >= study.model.significance),
            stiff_curves=tuple(name for name, s in model.smooths.items() if s.max_edf > 2 and s.edf > 0.9 * s.max_edf),
            best_challenger=best,
            advantage=advantage,
            standing="beaten" if advantage > LEVEL_WITHIN else "level" if advantage > 0 else "best",
            sturdier=tuple(
                name
                for name, score in scores.items()
                if score.adversarial_risk.per_flat < spline.adversarial_risk.per_flat
            ),
            weakest_feature=max(spline.by_feature, key=lambda name: spline.by_feature[name].per_flat),
            within_span=1 - results.tables.below_span - results.tables.above_span,
        )
