"""The judgements that the documents state, each computed from the results."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from math import expm1
from typing import NamedTuple, Self

from guidebuilder.evidence import checklist
from guidebuilder.evidence.effects import Coefficient
from guidebuilder.evidence.groups import Bias
from guidebuilder.evidence.results import Results
from guidebuilder.evidence.validation import Coverage
from guidebuilder.guide import Guide
from guidebuilder.study import Study

# Ours: where an overlap of features is worth a sentence, and below what share the features explain little.
CONCURVITY, INFLATION, EXPLAINS_LITTLE = 0.8, 10, 0.25
_NAMED_SURCHARGES = 3


class Surcharge(NamedTuple):
    amount: Decimal
    label: str
    paired: bool


@dataclass(frozen=True)
class Findings:
    """`advantage` is the share by which the best challenger's standard risk is below the spline's."""

    insignificant: tuple[str, ...]
    insignificant_examined: tuple[str, ...]
    stiff_curves: tuple[str, ...]
    challengers: int
    learners: int
    best_challenger: str | None
    advantage: float
    standing: str
    clearly_better: tuple[str, ...]
    explained: float
    explains_little: bool
    best_is_behind: bool
    sturdier: tuple[str, ...]
    weakest_feature: str
    within_span: float
    biased: tuple[Bias, ...]
    worst_bias: Bias | None
    overlapping: tuple[str, ...]
    best_form: str
    form_advantage: float
    uneven_groups: tuple[Coverage, ...]
    strongest_variant: str | None
    base_range: tuple[Decimal, Decimal]
    raising: tuple[Surcharge, ...]
    lowering: tuple[Surcharge, ...]
    monthly_error: float
    easily_moved: bool
    largest_cell_move: float
    new_lets: float | None
    unmet: frozenset[str]
    share_gap: float
    unweighted_share_gap: float
    zoning: str | None
    other_locations: tuple[str, ...]
    duties: Mapping[str, int]
    excluded: Mapping[str, int | None]
    share_limit: float = checklist.SHARE_WITHIN

    @staticmethod
    def share(effect: Coefficient) -> float:
        """By which an effect that is not in euros changes the rent."""
        return expm1(effect.estimate) if effect.unit == "log" else effect.estimate

    @classmethod
    def of(cls, study: Study, guide: Guide, results: Results) -> Self:
        model, scores = results.model, dict(results.benchmark.models)
        spline = scores.pop("spline")
        others = {name: score for name, score in scores.items() if name != "guide"}
        best = min(others, key=lambda name: others[name].standard_risk, default=None)
        advantage = 1 - others[best].standard_risk / spline.standard_risk if best else 0.0
        better = tuple(name for name, score in others.items() if (score.difference.upper or 0) < 0)
        forms = {form: outcome.rmse for form, outcome in results.forms.items() if outcome}
        moves = {n: abs(v.mean_rent) for n, v in results.sensitivity.variants.items() if v.mean_rent is not None}
        diagnostics, surcharges, neutral = results.diagnostics, sorted(_surcharges(guide)), int(guide.unit == "factor")
        by_table = 1 - (results.tables.rmse / model.rent_deviation) ** 2
        explained = by_table if guide.form == "table" else model.adjusted_r2
        base_rents = [value for row in guide.base.values for value in row if value is not None]
        biased = tuple(group for group in results.bias if group.significant)
        zoning, other_locations = checklist.location_features(study, guide)
        return cls(
            biased=biased,
            worst_bias=max(biased, key=lambda group: group.size, default=None),
            overlapping=(
                *(name for name, share in diagnostics.concurvity.items() if share > CONCURVITY and ":" not in name),
                *(name for name, factor in diagnostics.inflation.items() if factor > INFLATION),
            ),
            best_form=min(forms, key=forms.__getitem__),
            form_advantage=1 - min(forms.values()) / results.validation.rmse,
            uneven_groups=checklist.uneven_groups(study, results.validation),
            strongest_variant=max(moves, key=moves.__getitem__, default=None),
            insignificant=checklist.insignificant(study, model, guide.questions),
            insignificant_examined=checklist.insignificant(study, model, study.features),
            stiff_curves=tuple(name for name, s in model.smooths.items() if s.max_edf > 2 and s.edf > 0.9 * s.max_edf),
            challengers=len(others),
            learners=sum(not score.court.states_effects for score in others.values()),
            best_challenger=best,
            advantage=advantage,
            standing="beaten" if better else "level" if advantage > 0 else "best",
            clearly_better=better,
            best_is_behind=bool(best and (others[best].difference.lower or 0) > 0),
            explained=explained,
            explains_little=explained < EXPLAINS_LITTLE,
            sturdier=tuple(
                name
                for name, score in others.items()
                if score.by_k[1].per_flat_exact and score.adversarial_risk.per_flat < spline.adversarial_risk.per_flat
            ),
            weakest_feature=max(spline.by_feature, key=lambda name: spline.by_feature[name].per_flat),
            within_span=1 - results.tables.below_span - results.tables.above_span,
            base_range=(min(base_rents), max(base_rents)),
            raising=tuple(one for one in reversed(surcharges) if one.amount > neutral)[:_NAMED_SURCHARGES],
            lowering=tuple(one for one in surcharges if one.amount < neutral)[:_NAMED_SURCHARGES],
            monthly_error=results.validation.rmse * round(results.sample.mean_area),
            easily_moved=any(
                lever.goal == "cell" and lever.reached and lever.responses is None for lever in results.benchmark.levers
            ),
            largest_cell_move=max((abs(v.worst_cell or 0) for v in results.sensitivity.variants.values()), default=0),
            new_lets=next((group.weighted for group in results.sample.tenancies if group.label == "new"), None),
            unmet=frozenset(duty.key for duty in results.checklist if duty.status == "not_met"),
            share_gap=checklist.largest_share_gap(results.sample),
            unweighted_share_gap=checklist.largest_share_gap(results.sample, "unweighted"),
            zoning=zoning,
            other_locations=tuple(other_locations),
            duties=Counter(duty.status for duty in results.checklist if duty.provision and duty.key != "ordinance"),
            excluded={stage.kind: stage.count for stage in results.sample.excluded},
        )


def _surcharges(guide: Guide) -> Iterator[Surcharge]:
    """Those of single features that rest on enough flats. To a `paired` one, an interaction may add."""
    paired = {axis.feature for table in guide.surcharges if table.axes[1:] for axis in table.axes}
    for table in (table for table in guide.surcharges if len(table.axes) == 1):
        question = guide.questions[table.axes[0].feature]
        for cell in (cell for cell in table.cells() if cell not in table.thin):
            label = question.label if question.kind == "flag" else guide.labels.cell(table, cell)
            yield Surcharge(table.at(cell) or Decimal(0), label, table.axes[0].feature in paired)
