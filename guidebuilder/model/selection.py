"""Backward selection of effects, with a record of each step."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from guidebuilder.errors import GuidebuilderError
from guidebuilder.model.design import Effect, fewest_cases
from guidebuilder.model.fit import Fit, Spec, fit_what_is_identified
from guidebuilder.model.flats import Flats, effective_size
from guidebuilder.model.inference import Errors, Inference, term_rows

_RESAMPLED_SHARE = 0.632  # as many distinct flats as a bootstrap sample has, without its duplicates


@dataclass(frozen=True)
class Rules:
    """`signs` holds 1 or −1 for the features that are expected to raise or to lower the rent."""

    criterion: Literal["aic", "bic", "significance"]
    min_cases: float
    forced: frozenset[Effect]
    signs: Mapping[str, int]
    errors: Errors = "robust"
    significance: float = 0.05


@dataclass(frozen=True)
class Step:
    """`figure` is the number of cases, the fall in AIC or BIC, or the p-value."""

    effect: Effect
    reason: Literal["cases", "aic", "bic", "significance", "sign"]
    figure: float | None


def too_rare(flats: Flats, effects: tuple[Effect, ...], rules: Rules) -> list[Step]:
    """An interaction has no more cases than its features, so it goes whenever one of them does."""
    cases = {effect: fewest_cases(flats, effect)[0] for effect in effects if effect not in rules.forced}
    rare = {effect for effect, count in cases.items() if count < rules.min_cases}
    return [Step(e, "cases", count) for e, count in cases.items() if e in rare or any((name,) in rare for name in e)]


def select(flats: Flats, spec: Spec, rules: Rules) -> tuple[Spec, list[Step]]:
    """Extra-legal features are held constant while the others are judged, and are not part of the result."""
    steps = too_rare(flats, spec.effects, rules)
    controls = Spec.of(flats, "extra-legal").effects
    while True:
        effects = tuple(effect for effect in spec.effects if all(step.effect != effect for step in steps))
        needed = {(name,) for effect in effects if len(effect) > 1 for name in effect}
        candidates = [effect for effect in effects if effect not in rules.forced | needed]
        if not candidates:
            break
        fit = fit_what_is_identified(flats, replace(spec, effects=effects + controls))
        candidates = [effect for effect in candidates if effect in fit.model.spec.effects]
        if not (step := _weakest(fit, candidates, rules) or _wrong_sign(fit, candidates, rules)):
            break
        steps.append(step)
    return replace(spec, effects=effects), steps


def _weakest(fit: Fit, candidates: list[Effect], rules: Rules) -> Step | None:
    if rules.criterion == "significance":
        inference = Inference(fit, rules.errors, rules.significance)
        figures = {effect: inference.p_value(fit.model.terms_of(effect)) for effect in candidates}
        threshold = rules.significance
    else:
        # Candidates are never in the base table, so they are all in the last stage.
        stage = fit.stages[-1]
        size = effective_size(stage.weights)
        price = 2 if rules.criterion == "aic" else np.log(size)
        figures, threshold = {}, 0.0
        for effect in candidates:
            squares, edf = stage.without(term_rows([term for term in stage.terms if term.effect == effect]))
            figures[effect] = float(size * np.log(stage.squares / squares) + price * (stage.edf.sum() - edf))
    weakest = max(figures, key=figures.__getitem__, default=None)
    return Step(weakest, rules.criterion, figures[weakest]) if weakest and figures[weakest] >= threshold else None


def _wrong_sign(fit: Fit, candidates: list[Effect], rules: Rules) -> Step | None:
    for term in fit.model.terms:
        expected = rules.signs.get(term.feature.name, 0) if term.effect in candidates and not term.condition else 0
        if (expected * fit.model.coefficients[term.rows] < 0).any():
            return Step(term.effect, "sign", None)
    return None


def stability(flats: Flats, spec: Spec, rules: Rules, resamples: int, seed: int) -> tuple[Counter[Effect], int]:
    """How often each effect is chosen on random subsamples of whole clusters, and on how many a model was found."""
    random, units = np.random.RandomState(seed), flats.units
    count = int(units.max()) + 1
    chosen, completed = Counter[Effect](), 0
    for _ in range(resamples):
        part, _ = flats.split((random.permutation(count) >= _RESAMPLED_SHARE * count)[units])
        with suppress(GuidebuilderError):
            scaled = replace(rules, min_cases=rules.min_cases * len(part) / len(flats))
            chosen.update(select(part, spec, scaled)[0].effects)
            completed += 1
    return chosen, completed
