"""Simulates surveys with known truth, and counts how often intervals cover and tests reject.

Usage: python benchmarks/simulation.py [runs]
"""

import sys
from dataclasses import replace
from itertools import product

import numpy as np
from joblib import Parallel, delayed

from guidebuilder.arrays import Floats
from guidebuilder.model.fit import Form, Spec, fit_model
from guidebuilder.model.flats import Feature, Flats
from guidebuilder.model.inference import Inference

FEATURES = (
    Feature("area", "spline"),
    Feature("year", "spline"),
    Feature("common", "flag"),
    Feature("rare", "flag"),
    Feature("zone", "category", ("a", "b", "c")),
    Feature("idle_flag", "flag"),
    Feature("idle_category", "category", ("a", "b", "c", "d")),
    Feature("idle_curve", "spline"),
)
SHARES = {"common": 0.05, "rare": 0.1, "zone=b": 0.06, "zone=c": 0.15}
IDLE = ("idle_flag", "idle_category", "idle_curve")
_EUROS_PER_SHARE = 10


def _area_curve(area: Floats) -> Floats:
    return 4 * np.exp((20 - area) / 25)


def simulated(count: int, weighted: bool, clustered: bool, form: Form, random: np.random.Generator) -> Flats:
    """Scatter that doubles from large to small flats, a flag in 3% of them, and landlords of very unequal size.

    A landlord's flats share a fifth or so of the variance, and tend to share their zone and two of their flags.
    """
    landlords = count // 8
    sizes = 1 / np.arange(1, landlords + 1) ** 0.7
    cluster = np.unique(random.choice(landlords, count, p=sizes / sizes.sum()), return_inverse=True)[1]

    def draw() -> Floats:
        own = random.random(count)
        return np.where(clustered & (random.random(count) < 0.5), random.random(landlords)[cluster], own)

    area, year = random.gamma(9, 7, count).clip(20, 150).round(), random.integers(1900, 2025, count)
    common, rare, zone = draw() < 0.4, random.permutation(count) < 0.03 * count, np.digitize(draw(), [0.5, 0.85])
    idle = draw() < 0.25, random.integers(0, 4, count), random.uniform(0, 10, count).round(1)
    base = 8 + _area_curve(area) + ((year - 1960) / 50) ** 2
    shares = np.array(list(SHARES.values())) @ np.array([common, rare, zone == 1, zone == 2])
    means = {
        "additive": base + _EUROS_PER_SHARE * shares,
        "percent": base * (1 + shares),
        "factors": base * np.exp(shares),
    }
    noise = random.normal(0, 0.5 + 35 / area) + clustered * random.normal(0, 0.5, landlords)[cluster]
    weights = random.lognormal(0, 0.5, count) * (1 + (zone == 2)) if weighted else np.ones(count)
    answers = np.array([area, year, common, rare, zone, *idle], dtype=np.float64)
    return Flats(FEATURES, answers, np.maximum(means[form] + noise, 1), weights, cluster=cluster if clustered else None)


def trial(count: int, weighted: bool, clustered: bool, form: Form, seed: int) -> list[bool]:
    """Whether each interval covers, whether each idle term is rejected, and whether the band covers the area curve."""
    flats = simulated(count, weighted, clustered, form, np.random.default_rng(seed))
    fit = fit_model(flats, replace(Spec.of(flats, "legal"), form=form, base=("area", "year")))
    inference = Inference(fit)
    estimates, scale = inference.estimates(), _EUROS_PER_SHARE if form == "additive" else 1
    outcomes = [estimates[name].lower <= scale * share <= estimates[name].upper for name, share in SHARES.items()]
    outcomes += [inference.p_value(fit.model.terms_of((name,))) < 0.05 for name in IDLE]
    if form == "additive":
        term, grid = fit.model.terms[0], np.linspace(flats["area"].min(), flats["area"].max(), 61)
        true = _area_curve(grid) - _area_curve(flats["area"]).mean()
        outcomes.append(bool((np.abs(fit.model.effect(term, grid) - true) <= inference.band(term, grid)).all()))
    return outcomes


def rates(count: int, weighted: bool, clustered: bool, form: Form, runs: int, jobs: int = 1) -> Floats:
    trials = Parallel(jobs)(delayed(trial)(count, weighted, clustered, form, seed) for seed in range(runs))
    percentages: Floats = 100 * np.mean(trials, axis=0)
    return percentages


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 2000
    print("form | flats | weights | clusters |", " | ".join([*SHARES, *IDLE, "band"]))
    cases: list[tuple[int, bool, bool, Form]] = [
        (count, weighted, clustered, "additive")
        for count, clustered, weighted in product((500, 3000), (False, True), (False, True))
    ]
    cases += [(500, True, True, "percent"), (500, True, True, "factors")]
    for count, weighted, clustered, form in cases:
        row = " | ".join(f"{rate:.1f}" for rate in rates(count, weighted, clustered, form, runs, jobs=-1))
        print(
            f"| {form} | {count:,} | {'yes' if weighted else 'no'} | {'yes' if clustered else 'no'} | {row} |",
            flush=True,
        )
