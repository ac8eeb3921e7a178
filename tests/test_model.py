"""The fit against mgcv, a published table and brute force."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline
from sklearn.base import clone
from support import REFERENCE, SHARED, needs_shared, reference_flats, stages_of, town

from guidebuilder import AdditiveRegressor, GuidebuilderError
from guidebuilder.model import smoothing
from guidebuilder.model.spline import SplineBasis

COLUMNS = ["area", "year", "location", "bath", "balcony"]


def our_name(name):
    return name.lower().replace("location", "location=")


@pytest.mark.parametrize("case", ["plain", "weighted", "few_values"])
def test_agrees_with_mgcv_on_synthetic_flats(case):
    flats, expected = reference_flats(), REFERENCE[case]
    extra = ["storey"] * (case == "few_values")
    model = AdditiveRegressor(["area", "year", *extra], ["location"], errors="classical")
    model.fit(flats[COLUMNS + extra], flats.rent, flats.weight if case == "weighted" else None)
    assert_allclose(model.predict(flats[:40]), expected["fitted"], atol=1e-3)
    assert model.edf_ == pytest.approx({name[2:-1]: edf for name, edf in expected["edf"].items()}, abs=0.01)
    assert model.loo_rmse_ == pytest.approx(expected["loo_rmse"], abs=1e-4)
    for figure in ("estimate", "std_error"):
        ours = {name: model.coefficients_[our_name(name)][figure] for name in expected[figure]}
        assert ours == pytest.approx(expected[figure], abs=1e-4)


def test_band_fit_statistic_and_straight_ends_agree_with_mgcv(tmp_path):
    flats = reference_flats()
    model = AdditiveRegressor(["area", "year"], ["location"]).fit(flats[COLUMNS], flats.rent)
    beyond = flats[:4].assign(area=[12, 200, 60, 60], year=[1950, 1950, 1850, 2040])
    assert_allclose(model.predict(beyond), REFERENCE["beyond"], atol=1e-3)
    summary = stages_of(tmp_path, flats, model={"errors": "classical"}).model_summary
    assert summary.adjusted_r2 == pytest.approx(REFERENCE["plain"]["adjusted_r2"], abs=1e-5)
    curve = summary.smooths["area"].curve
    errors = np.interp(flats.area[:40], curve.x, curve.std_error)
    assert_allclose(errors, REFERENCE["area_std_error"], rtol=0.02)  # the curve is stored at 61 points


@needs_shared
@pytest.mark.parametrize("case", ["munich_1999", "munich_1999_weighted", "munich_2003"])
def test_agrees_with_mgcv_on_munich(case):
    expected = json.loads((SHARED / "mgcv-reference.json").read_text())[case]
    flats = pd.read_csv(SHARED / f"munich-{case[7:11]}.csv")
    probes = pd.DataFrame(expected["predictions"]).astype(float)
    columns = list(probes.columns[:-2])
    weights = flats.location.map({1: 1, 2: 2, 3: 4}) if "weighted" in case else None
    model = AdditiveRegressor(columns[:2], ["location"] if "location" in columns else [])
    model.fit(flats[columns], flats[expected["formula"].split()[0]], weights)
    assert_allclose(model.predict(probes), probes.fit, atol=1e-3)
    assert model.edf_ == pytest.approx({name[2:-1]: edf for name, edf in expected["edf"].items()}, abs=0.01)
    assert model.loo_rmse_ == pytest.approx(expected["loo_rmse_at_fixed_smoothing"], abs=1e-4)


@needs_shared
def test_linear_terms_reproduce_the_published_least_squares_table():
    published = {  # NTNU, course notes TMA4315, module 2
        "(intercept)": (-45.47548356, 3.603775035),
        "area": (-0.03233033, 0.001647971),
        "yearc": (0.02695857, 0.001845686),
        "location=2": (0.77713297, 0.076870269),
        "location=3": (1.72506792, 0.236062188),
        "bath": (0.76280784, 0.157559037),
        "kitchen": (1.13690814, 0.183087707),
        "cheating": (1.76526110, 0.129067991),
    }
    flats = pd.read_csv(SHARED / "munich-1999.csv")
    model = AdditiveRegressor(categories=["location"], errors="classical")
    model.fit(flats.drop(columns=["rent", "rentsqm", "district"]), flats.rentsqm)
    ours = [(value["estimate"], value["std_error"]) for value in model.coefficients_.values()]
    assert list(model.coefficients_) == list(published)
    assert_allclose(ours, list(published.values()), atol=1e-8)


def test_robust_errors_and_leave_one_out_equal_literal_refits():
    flats = reference_flats()[:120]
    design = np.column_stack([np.ones(120), flats.area, flats.bath])
    roots, rent = np.sqrt(flats.weight.to_numpy()), flats.rent.to_numpy()

    def refit(rows):
        return np.linalg.lstsq(design[rows] * roots[rows, None], (rent * roots)[rows])[0]

    without = np.array([refit(np.arange(120) != row) for row in range(120)])
    model = AdditiveRegressor().fit(flats[["area", "bath"]], rent, flats.weight)
    jackknife = np.sqrt(np.square(without - refit(slice(None))).sum(axis=0))
    assert_allclose([value["std_error"] for value in model.coefficients_.values()], jackknife)
    errors = rent - (design * without).sum(axis=1)
    assert model.loo_rmse_ == pytest.approx(np.sqrt(np.average(errors**2, weights=flats.weight)))


@pytest.mark.parametrize("seed", range(4))
def test_basis_is_natural_cubic_with_an_identity_penalty(seed):
    distinct = np.sort(np.random.default_rng(seed).lognormal(3, 1, 50))
    basis = SplineBasis.at_quantiles(distinct, 4 + 2 * seed)
    scipy_spline = CubicSpline(basis.knots, basis.heights.T, bc_type="natural")
    assert_allclose(basis(distinct), scipy_spline(distinct).T, atol=1e-10)
    x = np.linspace(distinct[0], distinct[-1], 40_001)
    bends = scipy_spline(x, 2)[:, 1:]
    penalty = np.trapezoid(bends[:, :, None] * bends[:, None, :], x, axis=0) * np.ptp(x) ** 3
    assert_allclose(penalty, np.eye(len(penalty)), atol=1e-3)


def test_derivatives_of_the_criterion_equal_finite_differences():
    random = np.random.default_rng(3)
    design, rent = random.normal(size=(50, 7)), random.normal(size=50)
    members = np.array([[0, 0, 1, 1, 0, 0, 0], [0, 0, 0, 0, 1, 1, 1.0]])
    criterion = smoothing.Criterion(design.T @ design, design.T @ rent, rent @ rent, 41.5, members)
    at = np.array([1.0, 3.0])
    _, gradient, hessian = criterion(at)
    for axis, step in enumerate(1e-5 * np.eye(2)):
        above, below = criterion(at + step), criterion(at - step)
        assert gradient[axis] == pytest.approx((above[0] - below[0]) / 2e-5, abs=1e-6)
        assert_allclose(hessian[axis], (above[1] - below[1]) / 2e-5, atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_order_units_and_scale_of_weights_change_nothing(seed):
    flats = town(seed=seed)
    weights = np.random.default_rng(seed).uniform(0.3, 3, len(flats))
    model = AdditiveRegressor(["area", "year"], ["location"])
    expected = clone(model).fit(flats[COLUMNS], flats.rent, weights).predict(flats)
    moved = flats.assign(area=flats.area * 10_000, year=flats.year - 2000)
    model.fit(moved[COLUMNS][::-1], moved.rent[::-1], 500 * weights[::-1])
    assert_allclose(model.predict(moved), expected, atol=1e-5)


def test_a_straight_or_noiseless_truth_is_fitted_exactly():
    flats = town()
    model = AdditiveRegressor(["area"]).fit(flats[["area"]], 12 - 0.03 * flats.area)
    assert_allclose(model.predict(flats), 12 - 0.03 * flats.area, atol=1e-6)


def test_a_feature_that_follows_from_others_is_named():
    flats = town().assign(no_bath=lambda f: 1 - f.bath)
    with pytest.raises(GuidebuilderError, match="effects of bath and no_bath"):
        AdditiveRegressor(["area"]).fit(flats.drop(columns="rent"), flats.rent)
    with pytest.raises(GuidebuilderError, match="balcony is not identified"):
        AdditiveRegressor().fit(flats[["area", "balcony"]].assign(balcony=1), flats.rent)


def test_a_fit_that_does_not_converge_stops_and_names_the_curve(monkeypatch):
    monkeypatch.setattr(smoothing, "MAX_STEPS", 0)
    flats = town()
    with pytest.raises(GuidebuilderError, match=r"did not converge.*area"):
        AdditiveRegressor(["area"]).fit(flats[["area"]], flats.rent)


def test_estimator_refuses_unknown_levels_and_gaps():
    flats = town()
    model = AdditiveRegressor(["area"], ["location"]).fit(flats[COLUMNS], flats.rent)
    with pytest.raises(GuidebuilderError, match="no level 4"):
        model.predict(flats.assign(location=4))
    with pytest.raises(GuidebuilderError, match="NaN"):
        model.predict(flats.assign(area=np.nan))
