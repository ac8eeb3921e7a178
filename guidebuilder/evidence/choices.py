"""The record of a selection: each step, and how stable its outcome is."""

from typing import Literal

from guidebuilder.model.design import effect_name
from guidebuilder.model.selection import stability
from guidebuilder.records import Figure, Record
from guidebuilder.sample.plan import selection_rules
from guidebuilder.sample.summary import public_count
from guidebuilder.tabulate.estimation import Estimation


class Rejection(Record):
    """`figure` is the number of cases, the fall in AIC or BIC without the effect, or its p-value."""

    effect: str
    reason: Literal["cases", "aic", "bic", "significance", "sign"]
    figure: Figure | None


class Candidate(Record):
    outcome: Literal["forced", "chosen", "rejected"]
    frequency: Figure | None


class SelectionSummary(Record):
    """`frequency` is the share of the `resamples` on which the same procedure chose the effect."""

    steps: tuple[Rejection, ...]
    candidates: dict[str, Candidate]
    resamples: int


def summarise_selection(estimation: Estimation) -> SelectionSummary | None:
    study, proposed = estimation.study, estimation.proposed
    if not study.selection or not (rules := selection_rules(study, proposed)):
        return None
    spec, steps = estimation.selected
    chosen, completed = stability(estimation.flats, proposed, rules, study.selection.resamples, study.benchmark.seed)
    return SelectionSummary(
        steps=tuple(
            Rejection(
                effect=effect_name(step.effect),
                reason=step.reason,
                figure=public_count(int(step.figure or 0)) if step.reason == "cases" else step.figure,
            )
            for step in steps
        ),
        candidates={
            effect_name(effect): Candidate(
                outcome="forced" if effect in rules.forced else "chosen" if effect in spec.effects else "rejected",
                frequency=chosen[effect] / completed if completed else None,
            )
            for effect in proposed.effects
        },
        resamples=completed,
    )
