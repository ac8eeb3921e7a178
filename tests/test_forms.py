"""Each form against mgcv, known truth and hand calculation, and each through to a priced flat."""

from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
import simulation
from numpy.testing import assert_allclose, assert_array_equal
from support import REFERENCE, assess_each, reference_flats, stages_of, town
from test_guide import FLAT, GUIDE, guide

from guidebuilder import Guide
from guidebuilder.model.fit import Spec, fit_model
from guidebuilder.model.inference import Inference
from guidebuilder.tabulate.printed import span_ends

WEIGHTED = {"column": "weight"}
PAIRS = [["location", "area"], ["bath", "location"]]


def first_fitted(stages):
    return stages.estimation.fit.fitted[np.argsort(stages.sample.rows)][:40]


def test_percent_form_agrees_with_mgcv_and_lm(tmp_path):
    stages = stages_of(tmp_path, reference_flats(), weights=WEIGHTED, model={"form": "percent"})
    assert_allclose(first_fitted(stages), REFERENCE["percent"]["fitted"], atol=1e-3)
    shares = [value.estimate for value in stages.model_summary.coefficients.values()][1:]
    assert_allclose(shares, REFERENCE["percent"]["shares"], atol=1e-5)


def test_interactions_agree_with_mgcv(tmp_path):
    stages = stages_of(tmp_path, reference_flats(), weights=WEIGHTED, model={"interactions": PAIRS})
    assert_allclose(first_fitted(stages), REFERENCE["interactions"], atol=1e-3)
    assert {"area:location", "bath:location"} <= set(stages.model_summary.p_values)


@pytest.mark.parametrize(("model", "case"), [({"form": "factors"}, "factors"), ({"variance": True}, "variance")])
def test_log_link_fits_agree_with_mgcv_to_a_cent(tmp_path, model, case):
    """Only to a cent: we choose the smoothing in each pass, and gam once around the converged fit."""
    stages = stages_of(tmp_path, reference_flats(), weights=WEIGHTED, model=model)
    assert_allclose(first_fitted(stages), REFERENCE[case], atol=0.01)


def test_factors_are_unbiased_in_euros_even_for_skewed_rents(tmp_path):
    flats = town(2000).assign(rent=lambda f: f.rent * np.random.default_rng(1).lognormal(0, 0.3, 2000))
    stages = stages_of(tmp_path, flats, model={"form": "factors"})
    for rows in (slice(None), stages.sample.flats["bath"] == 1):
        assert stages.estimation.fit.fitted[rows].mean() == pytest.approx(stages.sample.flats.rent[rows].mean())


@pytest.mark.parametrize(
    ("form", "variance"), [("additive", False), ("additive", True), ("percent", False), ("factors", False)]
)
def test_each_regression_recovers_known_effects(form, variance):
    flats = simulation.simulated(20_000, True, False, form, np.random.default_rng(1))
    estimates = Inference(
        fit_model(flats, Spec(Spec.of(flats, "legal").effects, form, ("area", "year"), variance))
    ).estimates()
    for name, share in simulation.SHARES.items():
        scale = 10 if form == "additive" else 1
        assert estimates[name].estimate / scale == pytest.approx(share, abs=0.012)
        assert abs(estimates[name].estimate - scale * share) < 3 * estimates[name].std_error


def test_a_model_of_the_variance_sharpens_the_estimates():
    flats = simulation.simulated(3000, False, False, "additive", np.random.default_rng(1))
    effects = Spec.of(flats, "legal").effects
    plain, refitted = (Inference(fit_model(flats, Spec(effects, base=("area",), variance=v))) for v in (False, True))
    assert refitted.estimates()["common"].std_error < 0.97 * plain.estimates()["common"].std_error


@pytest.mark.parametrize("count", [100, 500])
def test_the_model_of_the_variance_converges_under_heavy_tails(count):
    for seed in range(25):
        random = np.random.default_rng(seed)
        flats = simulation.simulated(count, True, False, "additive", random)
        flats = replace(flats, rent=np.maximum(flats.rent + random.standard_t(3, count), 1))
        fit = fit_model(flats, Spec(Spec.of(flats, "legal").effects[:5], base=("area", "year"), variance=True))
        assert fit.fitted.mean() == pytest.approx(flats.rent.mean(), rel=0.05)


def surcharges(*values):
    return [table | {"values": [row]} for table, row in zip(GUIDE["surcharges"], values, strict=True)]


def test_percentages_and_factors_by_hand():
    span = {"unit": "percent", "trim": "1/6", "lower": {"values": [[-17]]}, "upper": {"values": [[17]]}}
    result = guide(form="percent", surcharges=surcharges([0, 6], [0, -10], [0, 4]), span=span).assess(FLAT)
    assert [str(v) for v in (result.rent_per_m2, result.lower, result.upper)] == [
        "9.19",
        "7.63",
        "10.75",
    ]  # 8.35 × 1.1 = 9.185
    result = guide(form="factors", surcharges=surcharges([1, 1.054], [1, 0.8], [1, 1.054])).assess(FLAT)
    assert result.rent_per_m2 == Decimal("9.28")  # 8.35 × 1.054² = 9.2761
    assert [str(step.subtotal) for step in result.steps] == ["8.35", "8.80", "8.80", "9.28"]


@pytest.mark.parametrize(
    "settings",
    [
        {
            "model": {"form": "additive", "interactions": PAIRS},
            "tables": {"span_by": "location", "span_unit": "percent"},
        },
        {"model": {"form": "percent", "interactions": PAIRS}, "tables": {"span_by": "area", "span_trim": "1/8"}},
        {"model": {"form": "percent", "interactions": [["area", "year"]]}, "tables": {"columns": False}},
        {"model": {"form": "factors"}, "tables": {"span_unit": "euro"}, "features": {"storey": {"kind": "spline"}}},
        {"model": {"form": "table"}, "tables": {"cells": ["location", "bath"], "centre": "median"}},
        {"features": {"area": {"kind": "linear"}, "year": {"kind": "linear"}}},
        {"features": {"area": None, "year": None}},
    ],
    ids=["additive", "percent", "percent by area alone", "factors", "table", "no splines", "no numbers"],
)
def test_evidence_and_assess_see_the_same_guide(tmp_path, settings):
    stages = stages_of(tmp_path, reference_flats(), weights=WEIGHTED, benchmark={"folds": 3}, **settings)
    assert Guide.from_json(stages.guide.to_json(), "guide.json") == stages.guide
    printed, flats = stages.estimation.printed(), stages.sample.flats
    lower, upper = span_ends(stages.guide, flats, printed)
    assessed = np.transpose(list(assess_each(stages, ("rent_per_m2", "lower", "upper"))))
    assert_array_equal(assessed, [np.where(np.isnan(lower), np.nan, printed), lower, upper])
    results = stages.results()
    cut = 1 / 8 if stages.guide.span.trim == "1/8" else 1 / 6
    if stages.guide.form != "table":
        assert (results.tables.below_span, results.tables.above_span) == pytest.approx((cut, cut), abs=0.012)
        assert abs(results.tables.mean_difference) < 0.01
    assert results.second_opinions["statsmodels"].largest_cents < 1e-3
    assert all(variant.mean_rent is not None for variant in results.sensitivity.variants.values())


def test_an_interaction_is_printed_and_priced(tmp_path):
    flats = town(3000, noise=0.3)
    flats["rent"] += 1.5 * flats.bath * (flats.location == 3) + (flats.location == 2) * (flats.area - 77) / 50
    priced = stages_of(tmp_path, flats, model={"interactions": PAIRS}).guide

    def rent(**changes):
        return float(
            priced.assess({"area": 60, "year": 1980, "location": 1, "bath": 0, "balcony": 0} | changes).rent_per_m2
        )

    assert rent(location=3, bath=1) - rent(location=3) == pytest.approx(2.3, abs=0.08)
    assert rent(location=2, area=120) - rent(area=120) == pytest.approx(0.6 + 43 / 50, abs=0.15)


def test_of_two_numbers_the_second_is_cut_at_its_median(tmp_path):
    flats = town(3001, noise=0.3)
    edge = flats.year.median()
    flats["rent"] += (flats.year >= edge) * (flats.area - flats.area.mean()) / 50
    priced = stages_of(tmp_path, flats, model={"interactions": [["area", "year"]]}).guide
    assert priced.surcharges[-1].axes[1].starts == (1900, edge)
    flat = {"location": 1, "bath": 0, "balcony": 0}
    rents = [[float(priced.assess(flat, area=a, year=y).rent_per_m2) for a in (52, 102)] for y in (edge - 1, edge)]
    assert np.diff(np.diff(rents), axis=0).item() == pytest.approx(1, abs=0.2)
