"""Standard errors and tests against R, dense formulas, resampling and known truth."""

from dataclasses import replace

import numpy as np
import pytest
import simulation
from numpy.testing import assert_allclose
from support import REFERENCE, reference_flats, refusal, stages_of, town

from guidebuilder import AdditiveRegressor, GuidebuilderError
from guidebuilder.model import clusters
from guidebuilder.model.fit import Spec, fit_model
from guidebuilder.model.flats import Feature, Flats
from guidebuilder.model.inference import Inference
from guidebuilder.model.regression import Regression

STRAIGHT = (
    Feature("area", "linear"),
    Feature("location", "category", ("1", "2", "3")),
    Feature("bath", "flag"),
    Feature("balcony", "flag"),
)


def fitted(features=STRAIGHT, weighted=True, clustered=True):
    table = reference_flats().assign(location=lambda f: f.location - 1)
    flats = Flats(
        features,
        table[[feature.name for feature in features]].to_numpy(float).T,
        table.rent.to_numpy(),
        table.weight.to_numpy() if weighted else np.ones(len(table)),
        cluster=np.unique(table.landlord, return_inverse=True)[1] if clustered else None,
    )
    return fit_model(flats, Spec.of(flats, "legal"))


@pytest.mark.parametrize("units", ["flats", "clusters"])
def test_the_uncorrected_sandwich_is_that_of_svyglm(units, monkeypatch):
    monkeypatch.setattr(Regression, "leverage", 0)
    monkeypatch.setattr(clusters, "_inverse_root", lambda excess: np.eye(excess.shape[1]))
    fit = fitted(clustered=units == "clusters")
    count = fit.flats.units.max() + 1
    covariance = Inference(fit).covariance * count / (count - 1)
    assert_allclose(np.sqrt(covariance.diagonal())[1:], REFERENCE["svyglm"][units][1:], rtol=1e-8)


@pytest.mark.parametrize("kind", ["hc3", "cr2"])
def test_corrected_errors_are_those_of_r_sandwich(kind):
    flats = reference_flats()
    model = AdditiveRegressor(categories=["location"])
    model.fit(flats[[f.name for f in STRAIGHT]], flats.rent, clusters=flats.landlord if kind == "cr2" else None)
    assert_allclose([value["std_error"] for value in model.coefficients_.values()], REFERENCE[kind], rtol=1e-7)


@pytest.mark.parametrize("features", [STRAIGHT, (Feature("area", "spline"), *STRAIGHT[1:])], ids=["straight", "curved"])
@pytest.mark.parametrize("rows", [[-1], [-4, -3]])
def test_cluster_correction_and_degrees_of_freedom_equal_the_dense_formulas(features, rows):
    fit = fitted(features)
    (stage,), cluster = fit.stages, fit.flats.cluster
    solver = stage.inverse @ stage.matrix * stage.weights
    maker = np.eye(len(cluster)) - stage.matrix.T @ solver
    contrasts = np.linalg.solve(np.linalg.cholesky(solver[rows] @ solver[rows].T), solver[rows])
    corrected, loads = np.empty(len(cluster)), []
    for members in (cluster == number for number in np.unique(cluster)):
        sizes, axes = np.linalg.eigh(maker[members] @ maker[members].T)
        correction = axes / np.sqrt(sizes) @ axes.T
        corrected[members] = correction @ stage.residuals[members]
        loads.append(contrasts[:, members] @ correction @ maker[members])
    pairs = np.einsum("jsn,ktn->jkst", loads, loads)
    variance = np.einsum("jkst,jkts->", pairs, pairs) + np.square(np.einsum("jkss->jk", pairs)).sum()

    ours = clusters.Clustered(stage, cluster)
    assert_allclose(
        ours.scores, [np.bincount(cluster, row * stage.weights * corrected) for row in stage.matrix], atol=1e-8
    )
    assert ours.degrees(stage.inverse[rows][None])[0] == pytest.approx(len(rows) * (len(rows) + 1) / variance)


def with_landlords(seed):
    """Two large landlords and many small ones, and weights."""
    random = np.random.default_rng(seed)
    landlord = np.where(random.random(200) < 0.3, random.integers(0, 2, 200), random.integers(2, 90, 200))
    return town(200), landlord, random.uniform(0.3, 3, 200)


@pytest.mark.parametrize("weighting", ["equal", "unequal", "a group of next to none"])
@pytest.mark.parametrize("batch", [7, clusters.BATCH])
def test_cluster_errors_equal_the_dense_formulas_however_the_flats_are_divided(weighting, batch, monkeypatch):
    monkeypatch.setattr(clusters, "BATCH", batch)
    flats, cluster, weights = with_landlords(batch)
    weights = {"equal": np.ones(200), "unequal": weights}.get(weighting, weights * np.where(flats.bath, 1, 1e-4))
    design = np.column_stack([np.ones(200), flats.area, flats.bath])
    solver = np.linalg.solve(design.T * weights @ design, design.T * weights)
    maker, loads = np.eye(200) - design @ solver, []
    for members in (cluster == number for number in np.unique(cluster)):
        sizes, axes = np.linalg.eigh(maker[members] @ maker[members].T)
        loads.append(solver[:, members] @ (axes / np.sqrt(sizes) @ axes.T) @ maker[members])
    errors = np.linalg.norm(np.array(loads) @ flats.rent.to_numpy(), axis=0)
    degrees = np.square(solver).sum(axis=1) ** 2 / np.square(np.einsum("jsn,ksn->jks", loads, loads)).sum(axis=(0, 1))
    ours = AdditiveRegressor().fit(flats[["area", "bath"]], flats.rent, weights, cluster).summary().coefficients
    assert_allclose(ours[["std_error", "df"]].T, [errors, degrees])


def test_weights_beyond_working_precision_are_refused():
    flats, cluster, weights = with_landlords(0)
    with pytest.raises(GuidebuilderError, match="too uneven"):
        AdditiveRegressor().fit(flats[["area", "bath"]], flats.rent, weights * np.where(flats.bath, 1, 1e-8), cluster)


@pytest.mark.parametrize("largest", [0, 0.01, 0.3, 0.55, 0.99])
def test_the_series_for_a_clusters_correction_reaches_working_precision(largest):
    random = np.random.default_rng(0)
    axes = np.linalg.qr(random.normal(size=(20, 6, 6))).Q
    sizes = largest * np.column_stack([-(random.random(20) ** 0.1), random.uniform(-0.5, 0.5, (20, 5))])[:, None]
    assert_allclose(clusters._inverse_root(axes * sizes @ axes.mT), axes / np.sqrt(1 + sizes) @ axes.mT, 0, 1e-12)


def test_a_feature_that_one_landlord_alone_has_proves_nothing():
    fit = fitted()
    flats = replace(fit.flats, answers=np.vstack([fit.flats.answers[:3], fit.flats.cluster == 0]))
    assert Inference(fit_model(flats, fit.model.spec)).estimates()["balcony"].df < 1.5


def test_two_stage_errors_equal_those_of_leaving_out_each_flat():
    """Here the flag goes with small flats, so the first stage's error matters to the second."""
    random = np.random.default_rng(2)
    area = random.uniform(25, 120, 400)
    flag = random.random(400) < (120 - area) / 95
    rent = (13 - 0.05 * area) * (1 + 0.2 * flag) + random.normal(0, 1, 400)
    flats = Flats((Feature("area", "linear"), Feature("flag", "flag")), np.array([area, flag]), rent, np.ones(400))
    spec = Spec((("area",), ("flag",)), "percent", ("area",))
    fit = fit_model(flats, spec)
    without = np.array(
        [fit_model(flats.take(np.delete(np.arange(400), row)), spec).model.coefficients for row in range(400)]
    )
    jackknife = np.sqrt(np.square(without - without.mean(axis=0)).sum(axis=0))
    estimates = Inference(fit).estimates()
    assert [estimates["area"].std_error, estimates["flag"].std_error] == pytest.approx(jackknife[1:], rel=0.02)
    second_alone = np.sqrt(fit.stages[1].scale * fit.stages[1].inverse[1, 1]) / fit.stages[1].coefficients[0]
    assert second_alone != pytest.approx(jackknife[2], rel=0.05)


@pytest.mark.parametrize(
    ("weighted", "clustered", "runs"), [(False, False, 400), (True, False, 400), (True, True, 200)]
)
def test_intervals_cover_and_tests_keep_their_level(weighted, clustered, runs):
    """The quick version of benchmarks/simulation.py. The bounds are 93–97% and 3–7%, for the pooled rates."""
    rates = simulation.rates(500, weighted, clustered, "additive", runs)
    assert 93 <= rates[:4].mean() <= 97
    assert 3 <= rates[4:7].mean() <= 7
    assert rates[7] >= 95


def test_a_wiggly_curve_and_a_category_are_found():
    flats = simulation.simulated(1500, False, False, "additive", np.random.default_rng(0))
    flats = replace(flats, rent=flats.rent + 0.6 * np.cos(2 * flats["idle_curve"]))
    fit = fit_model(flats, Spec.of(flats, "legal"))
    assert all(Inference(fit).p_value(fit.model.terms_of((name,))) < 1e-6 for name in ("idle_curve", "zone"))


def test_landlords_are_the_default_clusters_and_stay_together_in_folds(tmp_path):
    stages = stages_of(tmp_path, reference_flats(), survey={"landlord": "landlord"})
    assert stages.sample_summary.clusters == reference_flats().landlord.nunique()
    flats = stages.sample.flats
    fold = flats.fold_numbers(5, 1)
    assert len(set(zip(flats.cluster, fold, strict=True))) == flats.cluster.max() + 1
    assert np.ptp(np.bincount(fold)) <= 2
    assert stages_of(tmp_path, survey={"landlord": "landlord"}, model={"cluster": "none"}).sample.flats.cluster is None
    assert "need 10" in refusal(tmp_path, survey={"landlord": "storey"})
