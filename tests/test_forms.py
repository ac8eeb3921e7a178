"""Each form against mgcv, known truth and hand calculation, and each through to a priced flat."""

import json
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import simulation
from numpy.testing import assert_allclose, assert_array_equal
from support import FEATURES, REFERENCE, assess_each, reference_flats, refusal, stages_of, town
from test_guide import FLAT, GUIDE, guide

from guidebuilder import Guide, GuidebuilderError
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
    stages = stages_of(tmp_path, reference_flats(), weights=WEIGHTED, **settings)
    assert Guide.from_json(stages.guide.to_json(), "guide.json") == stages.guide
    printed, flats = stages.estimation.printed(), stages.sample.flats
    lower, upper = span_ends(stages.guide, flats, printed)
    assert_array_equal(list(assess_each(stages)), np.where(np.isnan(lower), np.nan, printed))
    assert_array_equal([list(assess_each(stages, end)) for end in ("lower", "upper")], [lower, upper])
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


def cell_study(tmp_path, sizes, **tables):
    """Three area classes, whose rents run 1, 2, 3, … cents above 8 euros, but for one dear flat each."""
    rents = np.concatenate([[*(8 + np.arange(1, size) / 100), 12] for size in sizes])
    flats = pd.DataFrame({"area": np.repeat([30, 60, 90], sizes), "rent": rents})
    features = dict.fromkeys(FEATURES) | {"area": {"kind": "linear", "classes": [20, 50, 80, 100]}}
    return stages_of(tmp_path, flats, features=features, model={"form": "table"}, tables=tables)


def test_table_cells_by_hand_on_both_sides_of_thirty_flats(tmp_path):
    table = cell_study(tmp_path, (30, 29, 5)).guide
    full, thin, smallest = (table.assess(area=area) for area in (30, 60, 90))
    assert [str(v) for v in (full.rent_per_m2, full.lower, full.upper)] == ["8.28", "8.06", "8.28"]  # 248.35 / 30
    assert (full.thin, thin.thin, smallest.thin, table.base.counts) == (False, True, True, ((30, 29, 5),))
    median = cell_study(tmp_path, (30, 29, 5), centre="median").guide.assess(area=30)
    assert [str(v) for v in (median.rent_per_m2, median.lower, median.upper)] == ["8.16", "8.06", "8.25"]


def test_a_cell_under_five_flats_is_neither_printed_nor_priced(tmp_path):
    flats = town(400)
    flats["bath"] = ((flats.location != 3) & (flats.bath == 1)) | flats.index.isin(flats.index[flats.location == 3][:4])
    table = stages_of(tmp_path, flats, model={"form": "table"}, tables={"cells": ["location", "bath"]}).guide
    assert json.loads(table.to_json())["base"]["counts"][-1] == [None]
    with pytest.raises(GuidebuilderError, match="prints no value"):
        table.assess(area=60, year=1970, location=3, bath=1)
    assert table.assess(area=60, year=1970, location=3, bath=0, balcony=1).unpriced == ("balcony",)


@pytest.mark.parametrize(("cases", "thin"), [(29, True), (30, False)])
def test_a_surcharge_is_thin_by_its_cases(tmp_path, cases, thin):
    priced = stages_of(tmp_path, town(1500).assign(bath=lambda f: f.index < cases)).guide
    flat = {"area": 70, "year": 1970, "location": 1, "balcony": 0}
    assert (priced.assess(flat, bath=1).thin, priced.assess(flat, bath=0).thin) == (thin, False)


def test_a_base_cell_is_thin_by_its_standard_error_and_not_by_its_count(tmp_path):
    sound = stages_of(tmp_path, town(1500)).guide.base
    assert (np.prod(sound.shape) > 1500 / 30, sound.thin) == (True, ())

    flats = town(60)
    linear = dict.fromkeys(FEATURES) | {"area": {"kind": "linear", "classes": [25, 40, 60, 100, 115, 130]}}
    means = flats.area.groupby(pd.cut(flats.area, [25, 40, 60, 100, 115, 131], right=False)).mean()
    residuals = flats.rent - np.polyval(np.polyfit(flats.area, flats.rent, 1), flats.area)
    errors = np.sqrt(residuals @ residuals / 58 * (1 / 60 + (means - flats.area.mean()) ** 2 / (59 * flats.area.var())))
    for limit in errors / flats.rent.mean() * 1.001:
        settings = {"features": linear, "model": {"errors": "classical"}, "tables": {"thin_error": limit}}
        expected = np.flatnonzero(errors / flats.rent.mean() > limit).tolist()
        assert [row for (row,) in stages_of(tmp_path, flats, **settings).guide.base.thin] == expected


def test_a_span_by_group_follows_the_scatter_and_needs_thirty_flats(tmp_path):
    flats = town(3000, noise=0.001)
    flats["rent"] += np.random.default_rng(0).normal(0, 0.5 + 0.5 * flats.bath)
    stages = stages_of(tmp_path, flats, tables={"span_by": "bath"})
    assert list(map(float, stages.guide.span.upper.values[0])) == pytest.approx(
        [0.484, 0.967], abs=0.06
    )  # normal quantile
    assert all(group.coverage == pytest.approx(2 / 3, abs=0.05) for group in stages.validation.groups)
    assert "a span needs 30" in refusal(
        tmp_path, town().assign(bath=lambda f: f.index < 29), tables={"span_by": "bath"}
    )
