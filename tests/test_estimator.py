"""AdditiveRegressor among scikit-learn's tools, and what it shows."""

import ast
import io
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from PIL import Image
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import REFERENCE, reference_flats, town

import guidebuilder
from guidebuilder import AdditiveRegressor, GuidebuilderError, plot_curves

COLUMNS = ["area", "year", "location", "bath", "balcony"]
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "it fits 31 coefficients to 15 rows, which we refuse; "
    "and for curves, sampling weights are not repeated rows",
    "check_array_api_input": "two of its columns follow from two others, which we refuse",  # needs SCIPY_ARRAY_API=1
}


def model(**settings):
    return AdditiveRegressor(["area", "year"], ["location"]).set_params(**settings)


@pytest.fixture(scope="module")
def flats():
    return reference_flats()


@pytest.fixture(scope="module")
def fitted(flats):
    return model(errors="classical").fit(flats[COLUMNS], flats.rent)


@parametrize_with_checks(
    [AdditiveRegressor(), AdditiveRegressor(splines=[0], knots=3)],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
    xfail_strict=True,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_without_curves_whole_weights_equal_repeated_rows_and_scikit_learns_fit(flats):
    """What the check on weights asks, on a model that is identified."""
    weights, columns = np.arange(len(flats)) % 4, flats[["area", "bath"]]
    repeated = flats.loc[flats.index.repeat(weights)]
    expected = LinearRegression().fit(columns, flats.rent, weights).predict(columns)
    assert_allclose(AdditiveRegressor().fit(columns, flats.rent, weights).predict(columns), expected)
    assert_allclose(AdditiveRegressor().fit(repeated[columns.columns], repeated.rent).predict(columns), expected)


def test_a_row_of_weight_zero_is_as_if_absent(flats):
    kept = (flats.location < 3) & (flats.landlord != flats.landlord[0])
    with_zeros = model().fit(flats[COLUMNS], flats.rent, flats.weight * kept, flats.landlord)
    part = flats[kept]
    without = model().fit(part[COLUMNS], part.rent, part.weight, part.landlord)
    pd.testing.assert_frame_equal(with_zeros.summary().coefficients, without.summary().coefficients)


def test_a_pipeline_with_weights_gives_mgcvs_rents(flats):
    steps = [(StandardScaler(), ["area", "year"]), (SimpleImputer(), ["bath", "balcony"])]
    prepare = make_column_transformer(*steps, remainder="passthrough", verbose_feature_names_out=False)
    pipeline = make_pipeline(prepare, model())
    with pytest.raises(GuidebuilderError, match="set_output"):
        pipeline.fit(flats[COLUMNS], flats.rent)
    by_position = make_pipeline(clone(prepare), AdditiveRegressor([0, 1], [4]))
    for each in (pipeline.set_output(transform="pandas"), by_position):
        each.fit(flats[COLUMNS], flats.rent, additiveregressor__sample_weight=flats.weight)
        assert_allclose(each.predict(flats[COLUMNS][:40]), REFERENCE["weighted"]["fitted"], atol=1e-3)


def test_a_grid_search_finds_the_curves_and_weighs_both_fit_and_score():
    flats, weights = town(600), np.random.default_rng(0).uniform(0.2, 3, 600)
    X, y = flats[COLUMNS], flats.rent
    search = GridSearchCV(model(), {"splines": [[], ["area"], ["area", "year"]]}, scoring="neg_mean_squared_error")
    search.fit(X, y, sample_weight=weights)
    assert search.best_params_ == {"splines": ["area", "year"]}
    by_hand = []
    for train, test in KFold().split(X):
        predicted = model().fit(X.iloc[train], y[train], weights[train]).predict(X.iloc[test])
        by_hand.append(np.average((predicted - y[test]) ** 2, weights=weights[test]))
    assert search.best_score_ == pytest.approx(-np.mean(by_hand))


def test_metadata_routing_carries_weights_and_clusters_through_a_search(flats):
    with sklearn.config_context(enable_metadata_routing=True):
        routed = model().set_fit_request(sample_weight=True, clusters=True).set_score_request(sample_weight=True)
        search = GridSearchCV(make_pipeline(routed), {"additiveregressor__knots": [5]}, cv=GroupKFold(3))
        passed = {"sample_weight": flats.weight, "clusters": flats.landlord}
        search.set_params(error_score="raise").fit(flats[COLUMNS], flats.rent, groups=flats.landlord, **passed)
    direct = model(knots=5).fit(flats[COLUMNS], flats.rent, **passed)
    assert search.best_estimator_[-1].coefficients_["bath"] == pytest.approx(direct.coefficients_["bath"])


@pytest.mark.parametrize("kind", ["str", "object", "category"])
def test_every_type_of_column_gives_mgcvs_rents_and_the_frame_is_untouched(flats, kind):
    words = flats.location.map({1: "einfach", 2: "gut", 3: "sehr gut"}).astype(kind)
    X = flats[COLUMNS].astype({"area": "Float64", "year": object, "bath": bool, "balcony": "boolean"})
    X["location"] = words
    before, each = X.copy(), model().fit(X, flats.rent.tolist())
    pd.testing.assert_frame_equal(X, before)
    for given in (X[:40], X[:40].iloc[:, ::-1].assign(note="x"), X[:40].to_numpy()):
        assert_allclose(each.predict(given), REFERENCE["plain"]["fitted"], atol=1e-3)


def test_a_categorical_chooses_the_reference(flats):
    X = flats[COLUMNS].assign(location=pd.Categorical(flats.location, [3, 9, 1, 2]))
    amount = model().fit(X, flats.rent).coefficients_["location=1"]["estimate"]
    assert amount == pytest.approx(-REFERENCE["plain"]["estimate"]["location3"], abs=1e-4)


def test_a_refit_on_an_array_forgets_the_names_and_a_refused_one_changes_nothing(flats):
    each = AdditiveRegressor().fit(flats[["area", "bath"]], flats.rent)
    expected = each.predict(flats)
    with pytest.raises(GuidebuilderError):
        each.fit(flats[["year"]] * 0, flats.rent)
    assert each.feature_names_in_.tolist() == ["area", "bath"]
    assert_allclose(each.predict(flats), expected)
    assert not hasattr(each.fit(flats[["area"]].to_numpy(), flats.rent), "feature_names_in_")


@pytest.mark.parametrize(
    ("settings", "columns", "passed", "message"),
    [
        ({"splines": ["aera"]}, {}, {}, 'Did you mean "area"'),
        ({"splines": "area"}, {}, {}, r"list of columns, such as \['area'\]"),
        ({"splines": ["location"]}, {}, {}, "both a spline and a category"),
        ({"knots": 4.5}, {}, {}, "whole number"),
        ({"errors": "hc3"}, {}, {}, '"robust" or "classical"'),
        ({"errors": "classical"}, {}, {"clusters": np.arange(300)}, "ignore clusters"),
        ({}, {"bath": "ja"}, {}, '"bath".*Name text columns'),
        ({}, {"year": pd.Timestamp("2020-01-01")}, {}, '"year".*datetime'),
        ({}, {"area": 1j}, {}, '"area".*complex'),
        ({}, {"location": ["a", None, "b"] * 100}, {}, '"location" holds NaN'),
        ({}, {"bath": pd.array([1, None, 0] * 100, "Int64")}, {}, '"bath" holds NaN'),
        ({}, {"bath": pd.array([True, None, False] * 100, "boolean")}, {}, '"bath" holds NaN'),
        ({}, {}, {"sample_weight": [1, -1] * 150}, "negative"),
        ({}, {}, {"sample_weight": [1, 2]}, "each of the 300 rows"),
        ({}, {}, {"clusters": ["a", None] * 150}, "a value for each row"),
        ({}, {}, {"clusters": ["a"] * 300}, "one cluster"),
    ],
)
def test_unusable_input_is_named(settings, columns, passed, message):
    flats = town()
    with pytest.raises(GuidebuilderError, match=message):
        model(**settings).fit(flats[COLUMNS].assign(**columns), flats.rent, **passed)


def test_the_summary_prints_mgcvs_figures(fitted):
    expected, summary = REFERENCE["plain"], fitted.summary()
    row = re.search(r"^bath +(\S+) +(\S+)", text := str(summary), re.MULTILINE)
    assert row.groups() == (f"{expected['estimate']['bath']:.3f}", f"{expected['std_error']['bath']:.3f}")
    assert f"Curve of area: edf {expected['edf']['s(area)']:.1f} of 9, p < 0.001" in text
    assert f"RMSE {expected['loo_rmse']:.4g}" in text
    assert text.isascii()
    assert max(map(len, text.splitlines())) <= 80
    assert f"<td>{row[1]}</td>" in summary._repr_html_()


def test_the_sketch_of_a_rising_line_rises():
    flats = town()
    text = str(AdditiveRegressor(["area"]).fit(flats[["area"]], flats.area + flats.bath).summary())
    starts = [line.index("*") for line in text.splitlines() if "|" in line]
    assert len(set(starts)) == 9
    assert starts == sorted(starts, reverse=True)


def test_curves_have_mgcvs_errors_and_the_plot_draws_them(fitted, flats):
    points = fitted.summary().curves["area"].points
    assert_allclose(np.interp(flats.area[:40], points.x, points.std_error), REFERENCE["area_std_error"], rtol=0.01)
    rents = fitted.predict(flats.loc[[0] * len(points)].assign(area=points.x.to_numpy()))
    assert np.ptp(rents - points.effect) < 1e-9
    figure = plot_curves(fitted)
    assert [axes.get_xlabel() for axes in figure.axes] == ["area", "year"]
    assert_allclose(figure.axes[0].lines[-1].get_xydata(), points[["x", "effect"]])
    assert Image.open(io.BytesIO(figure._repr_png_())).format == "PNG"
    with pytest.raises(GuidebuilderError, match="no curve"):
        plot_curves(AdditiveRegressor().fit(flats[["area"]], flats.rent))


def test_names_stay_text(flats):
    curve, flag = "<b>$\\nope{$\x1b[2J", "<script>"
    each = AdditiveRegressor([curve]).fit(pd.DataFrame({curve: flats.area, flag: flats.bath}), flats.rent)
    assert not re.search("<b>|<script>", each.summary()._repr_html_())
    assert "\x1b" not in str(each.summary())
    assert plot_curves(each)._repr_png_()


def test_a_saved_model_keeps_its_summary_and_no_rent():
    flats = town(5000)
    each = model().fit(flats[COLUMNS], flats.rent)
    saved = pickle.dumps(each)
    assert len(saved) < flats.rent.to_numpy().nbytes
    assert str(pickle.loads(saved).summary()) == str(each.summary())


def test_the_manuals_examples_run(flats, tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[1] / "docs" / "python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    given = {"frame": flats[COLUMNS[:4]], "rent_per_m2": flats.rent, "weights": flats.weight}
    given |= {"landlord": flats.landlord, "guidebuilder": guidebuilder}
    for example in re.findall(r"```python\n(.*?)```", manual.partition("## The estimator")[2], re.DOTALL):
        exec(example, given)
    assert "Cluster-robust" in capsys.readouterr().out
    assert (tmp_path / "curves.png").exists()
    assert np.isfinite(given["search"].cv_results_["mean_test_score"]).all()


def test_type_checkers_see_each_name_that_is_loaded_lazily():
    tree = ast.parse(Path(guidebuilder.__file__).read_text(encoding="utf-8"))
    (typed,) = (node.body for node in tree.body if isinstance(node, ast.If))
    homes = {name.asname: node.module.removeprefix("guidebuilder.") for node in typed for name in node.names}
    assert homes == guidebuilder._HOMES
