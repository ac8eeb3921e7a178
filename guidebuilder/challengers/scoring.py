"""From the trials' sums to each model's score."""

import operator
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from guidebuilder.challengers.accuracy import accuracy, difference, ranks
from guidebuilder.challengers.attacks import Losses
from guidebuilder.challengers.encoding import Encoder
from guidebuilder.challengers.regressions import AUTO
from guidebuilder.challengers.scores import Attack, Court, Plausible, Risks, Score
from guidebuilder.challengers.table import CHALLENGERS
from guidebuilder.challengers.threats import Threats
from guidebuilder.challengers.training import grid_of, parameters_of
from guidebuilder.challengers.trials import HeldOut, Whole, estimate_of
from guidebuilder.model.flats import Flats
from guidebuilder.tabulate.estimation import Estimation

_MOST_CHOICES = 20


def scores(whole: Estimation, threats: Threats, trials: Mapping[str, tuple[Whole, list[HeldOut]]]) -> dict[str, Score]:
    study, flats = whole.study, whole.flats
    held_out = {}
    for name, (_, parts) in trials.items():
        rows = np.concatenate([part.rows for part in parts])
        held_out[name] = np.concatenate([part.predictions for part in parts])[np.argsort(rows)]
    tested = flats.take(np.sort(rows))
    testing = {name: accuracy(tested, predictions) for name, predictions in held_out.items()}
    training = {name: accuracy(flats, fitted.predictions) for name, (fitted, _) in trials.items()}
    # Bonferroni's adjustment, so that all intervals hold at once.
    level = study.model.significance / max(len(trials) - 1, 1)
    found = {}
    for name, (fitted, parts) in trials.items():
        challenger, risk, grid = CHALLENGERS[name], testing[name].standard_risk, grid_of(name, study)
        used = {key: value for key, value in parameters_of(name, study).items() if value != AUTO} | fitted.tuned
        found[name] = Score(
            standard_risk=risk,
            estimate=estimate_of(name, whole),
            **_attacks(reduce(operator.add, (part.losses for part in parts)), risk, fitted, threats, flats),
            held_out=testing[name],
            training=training[name],
            held_out_ranks=ranks(name, testing),
            training_ranks=ranks(name, training),
            difference=difference(tested, held_out[name], held_out["spline"], level),
            forgeries=fitted.forgeries,
            parameters={
                key: float(f"{value:.6g}") if isinstance(value, float) else value for key, value in used.items()
            },
            tuned=tuple(fitted.tuned),
            choices=tuple(
                {key: part.tuned[key] for key in grid} for part in parts[:_MOST_CHOICES] if grid and part.tuned
            ),
            trained_on=challenger.most_flats if len(flats) > (challenger.most_flats or np.inf) else None,
            court=Court(
                states_effects=challenger.states_effects, by_hand=challenger.by_hand, seedless=challenger.seedless
            ),
        )
    return found


def _attacks(losses: Losses, standard: float, fitted: Whole, threats: Threats, flats: Flats) -> dict[str, Any]:
    def attack(shared: float, per_flat: float, shared_exact: bool, per_flat_exact: bool) -> Attack:
        shared, per_flat = (float(np.sqrt(squares / losses.weight)) for squares in (shared, per_flat))
        rho = Risks(shared=shared / standard, per_flat=per_flat / standard)
        return Attack(
            shared=shared, per_flat=per_flat, rho=rho, shared_exact=shared_exact, per_flat_exact=per_flat_exact
        )

    features, one = [flats.features[threat.row] for threat in threats.each], flats.take(np.zeros(1, dtype=np.intp))
    parts = np.split(losses.shared, np.cumsum([threat.corruptions(one).shared for threat in threats.each])[:-1])
    by_feature = {
        feature.name: attack(shared.max(), per_flat, not feature.is_number, fitted.exact or not feature.is_number)
        for feature, shared, per_flat in zip(features, parts, losses.per_flat, strict=False)
    }
    exact = (all(getattr(own, kind) for own in by_feature.values()) for kind in ("shared_exact", "per_flat_exact"))
    by_k = {1: attack(losses.shared.max(), losses.per_flat[-1], *exact)}
    for k, shared, per_flat in zip(fitted.ks, losses.shared_k, losses.per_flat_k, strict=True):
        by_k[k] = attack(shared, per_flat, False, fitted.additive)
    monthly = losses.monthly / losses.weight
    return {
        "adversarial_risk": Risks(shared=by_k[1].shared, per_flat=by_k[1].per_flat),
        "rho": by_k[1].rho,
        "by_feature": by_feature,
        "by_k": by_k,
        "overall": Risks(shared=max(a.shared for a in by_k.values()), per_flat=max(a.per_flat for a in by_k.values())),
        "plausible": Plausible(
            per_flat_risk=np.sqrt(losses.plausible / losses.weight),
            monthly_worst=monthly[-1],
            monthly=dict(zip(by_feature, monthly, strict=False)),
        ),
    }


def correlations(flats: Flats) -> dict[str, dict[str, float]]:
    """Pearson's between numbers and flags. With a category, the largest that any scoring of its levels gives."""
    encode = Encoder.of(flats, scaled=True)
    covariance = np.atleast_2d(np.cov(encode(flats.answers).T, aweights=flats.weights))
    axes = {}
    for row in np.unique(encode.sources):
        own = encode.sources == row
        sizes, directions = np.linalg.eigh(covariance[np.ix_(own, own)])
        axes[flats.features[row].name] = (
            np.eye(len(own))[:, own] @ directions[:, sizes > 1e-10] / np.sqrt(sizes[sizes > 1e-10])
        )

    def between(a: str, b: str) -> float:
        block = axes[a].T @ covariance @ axes[b]
        signed = block.size == 1 and not (flats.feature(a).levels or flats.feature(b).levels)
        return round(float(block.item() if signed else np.linalg.norm(block, 2) if block.size else 0), 9)

    return {a: {b: between(a, b) for b in axes} for a in axes}
