"""The benchmark: fairness, protocols, metrics, forged rents and SHAP."""

import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.svm import SVR
from support import SHARED, needs_shared, reference_flats, stages_of, town

from guidebuilder import GuidebuilderError
from guidebuilder.challengers import table
from guidebuilder.challengers.accuracy import accuracy, difference
from guidebuilder.challengers.encoding import Encoder
from guidebuilder.challengers.explanation import guide_contributions, shap_values
from guidebuilder.challengers.levers import find_levers
from guidebuilder.challengers.training import train
from guidebuilder.pipeline.stages import Stages

BOOSTERS = ["gradient_boosting", "xgboost"]


def benchmark(tmp_path, flats=None, jobs=None, sections=None, **settings):
    return replace(stages_of(tmp_path, flats, benchmark=settings, **sections or {}), jobs=jobs).benchmark()


@needs_shared
def test_no_challenger_is_a_straw_man_on_munich():
    result = Stages.from_files(SHARED / "munich-1999.toml").benchmark()
    risks = {name: score.standard_risk for name, score in result.models.items()}
    assert (len(risks), result.failed) == (17, {})
    assert max(risks.values()) <= 2.06
    assert min(risk for name, risk in risks.items() if name not in ("spline", "guide")) <= 1.95


def test_no_model_predicts_pure_noise_and_jobs_change_nothing(tmp_path):
    flats = town(200).assign(rent=pd.Series(np.random.default_rng(0).normal(9, 1, 200)))
    result = benchmark(tmp_path, flats, 2, models=None, folds=3, log_response=True)
    assert len(result.models) == 17
    assert all(score.held_out.r2 < 0.03 for score in result.models.values())
    assert result.to_json() == benchmark(tmp_path, flats, 1, models=None, folds=3, log_response=True).to_json()


@pytest.mark.parametrize(
    ("planted", "pair"),
    [
        (lambda f: 3 * f.bath * f.balcony, {"bath", "balcony"}),
        (lambda f: (f.location == 3) * (f.area - 77) / 15, {"area", "location"}),
        (lambda f: (f.year - 1960) * (f.area - 77) / 900, {"area", "year"}),
    ],
    ids=["flags", "curve per level", "two numbers"],
)
def test_boosters_win_on_a_strong_interaction_which_is_found_and_can_be_pasted(tmp_path, planted, pair):
    flats = town(1500, noise=0.6)
    result = benchmark(tmp_path, flats.assign(rent=flats.rent + 2 + planted(flats)), 1, models=BOOSTERS, folds=5)
    assert all(result.models[name].difference.upper < 0 for name in BOOSTERS)
    (proposal,) = [proposal for proposal in result.explanation.proposals if proposal.proposed]
    assert set(proposal.features) == pair
    improved = (
        stages_of(tmp_path, model=tomllib.loads(result.explanation.line), benchmark={"folds": 5})
        .benchmark()
        .models["spline"]
    )
    gain = improved.standard_risk - result.models["spline"].standard_risk
    assert proposal.change.lower < gain < proposal.change.upper < 0


@pytest.mark.parametrize("seed", range(5))
def test_nothing_is_proposed_on_additive_data(tmp_path, seed):
    explanation = benchmark(tmp_path, town(800, seed), 1, models="xgboost", folds=5).explanation
    assert [proposal.proposed for proposal in explanation.proposals] == [False] * 4


@pytest.mark.parametrize("name", ["random_forest", *BOOSTERS])
def test_shap_values_and_the_guides_contributions_add_up_to_their_rents(tmp_path, name):
    whole = stages_of(tmp_path, town()).estimation
    subject, answers = train(name, whole), whole.flats.answers[:, :20]
    assert np.ptp(subject.predict(answers) - shap_values(subject.forest, answers).sum(axis=1)) < 1e-4
    ours = sum(guide_contributions(whole, row, 20) for row in range(5))
    assert np.ptp(whole.printed(answers) - ours) < 0.03  # base cells are rounded one by one


def test_shap_is_in_euros_with_a_log_response_too(tmp_path):
    flats = town(600).assign(rent=lambda f: f.rent + 3 * f.bath * f.balcony)
    for log_response in (False, True):
        explanation = benchmark(tmp_path, flats, 1, models="xgboost", folds=3, log_response=log_response).explanation
        assert explanation.proposals[0].strength == pytest.approx(0.75, abs=0.25)  # 3 × ½ × ½


def test_metrics_are_those_of_scikit_learn(tmp_path):
    flats = stages_of(tmp_path, reference_flats(), weights={"column": "weight"}).sample.flats
    predictions = 0.3 + flats.rent + np.random.default_rng(0).normal(0, 1, len(flats))
    functions = ["root_mean_squared_error", "r2_score", "explained_variance_score", "mean_absolute_error"]
    functions += ["mean_squared_error", "mean_squared_log_error", "median_absolute_error"]
    expected = [getattr(metrics, name)(flats.rent, predictions, sample_weight=flats.weights) for name in functions]
    assert list(accuracy(flats, predictions).model_dump().values()) == pytest.approx(expected)


def test_the_paired_interval_covers_a_known_difference(tmp_path):
    flats, random = stages_of(tmp_path, town(400)).sample.flats, np.random.default_rng(0)
    covered = []
    for shared, own in random.normal(size=(400, 2, 400)):
        interval = difference(flats, flats.rent + shared + 0.3 * own, flats.rent + shared, 0.05)
        covered.append(interval.lower <= 1.09**0.5 - 1 <= interval.upper)
    assert 0.92 <= np.mean(covered) <= 0.98


def test_protocols_say_which_estimate_each_figure_is(tmp_path):
    flats = town(60)
    result = benchmark(tmp_path, flats, 1, protocol="loo", models=["guide", "linear", "huber", "bagging"])
    assert [score.estimate for score in result.models.values()] == [
        "closed_form",
        "refits",
        "closed_form",
        "refits",
        "out_of_bag",
    ]
    assert result.models["spline"].standard_risk == pytest.approx(stages_of(tmp_path).model_summary.loo_rmse)

    stages = stages_of(tmp_path, town(), benchmark={"protocol": "holdout"})
    learn, test = stages.sample.flats.split(stages.sample.flats.fold_numbers(10, 1) == 9)
    errors = test.rent - stages.estimation.refitted(learn)(test.answers)
    assert (len(test), stages.benchmark().models["spline"].standard_risk) == (
        30,
        pytest.approx(np.sqrt(np.mean(errors**2))),
    )


def test_a_study_sets_parameters_and_grids_and_sees_what_was_chosen(tmp_path):
    parameters = {"gradient_boosting": {"loss": "quantile", "quantile": 0.9, "subsample": 0.5, "n_estimators": 60}}
    grids = {"knn": {"n_neighbors": [1, 8, 150]}}
    result = benchmark(
        tmp_path,
        town(),
        1,
        models=["knn", "gradient_boosting", "huber"],
        folds=3,
        parameters=parameters,
        grids=grids,
        tuning="thorough",
    )
    assert result.models["knn"].choices == ({"n_neighbors": 8},) * 3
    assert (result.models["knn"].parameters, result.models["huber"].tuned) == ({"n_neighbors": 8}, ("epsilon",))
    high = result.models["gradient_boosting"].held_out
    assert high.explained_variance > high.r2 + 0.2  # a high quantile is biased upward
    with pytest.raises(GuidebuilderError, match='no parameter "n_jobs"'):
        benchmark(tmp_path, parameters={"random_forest": {"n_jobs": 4}})


def test_a_failing_challenger_stops_nothing_else_and_a_subsample_is_declared(tmp_path, monkeypatch):
    monkeypatch.setitem(table.CHALLENGERS, "svr", replace(table.CHALLENGERS["svr"], most_flats=100))
    result = benchmark(tmp_path, town(), 1, models=["mlp", "svr"], folds=3, parameters={"mlp": {"solver": "none"}})
    assert (list(result.models), list(result.failed), result.models["svr"].trained_on) == (
        ["spline", "svr"],
        ["mlp"],
        100,
    )


def test_our_kernel_sum_is_libsvms(tmp_path):
    whole = stages_of(tmp_path, town()).estimation
    subject, flats = train("svr", whole), whole.flats
    points = Encoder.of(flats, scaled=True)(flats.answers)
    theirs = SVR(epsilon=0.5, **subject.tuned).fit(points, (flats.rent - flats.rent.mean()) / flats.rent.std())
    assert subject.predict(flats.answers) == pytest.approx(
        flats.rent.mean() + flats.rent.std() * theirs.predict(points)
    )


def test_forged_rents_move_a_regressions_mean_by_their_own_sum(tmp_path):
    flats = town(1000)
    forgeries = benchmark(tmp_path, flats, forged_amount=0.3).models["linear"].forgeries
    assert [(forgery.share, forgery.amount) for forgery in forgeries[2::3]] == [(0.05, 0.3), (0.05, -0.3)]
    for forgery in forgeries:
        assert forgery.mean_shift == pytest.approx(forgery.share * forgery.amount * flats.rent.mean(), rel=0.12)
        assert abs(forgery.worst_shift) > abs(forgery.mean_shift)


@pytest.mark.parametrize("form", ["additive", "percent", "factors", "table"])
def test_each_lever_works_in_a_fresh_study_and_stays_within_the_outlier_limits(tmp_path, form):
    flats, settings = reference_flats(), {"weights": {"column": "weight"}, "model": {"form": form}}
    stages = stages_of(tmp_path, flats, **settings)
    sample = stages.sample
    found = find_levers(stages.estimation, sample.judgement.limits(stages.study.outliers)[:, sample.rows])
    assert [each.lever.reached for each in found] == [True] * (4 if form == "table" else 6)
    for each in (each for each in found if each.lever.goal != "cell"):
        rows, changed = sample.rows[each.rows], flats.copy()
        if each.lever.action == "removal":
            changed = changed.drop(rows)
        else:
            changed.loc[rows, "rent"] = each.flats.rent[each.rows]
            assert (np.abs(changed.rent - sample.judgement.expected) <= 3.5001 * sample.judgement.spread)[rows].all()
        other = stages_of(tmp_path, changed, **settings)
        if each.lever.goal == "significance":
            assert other.model_summary.coefficients[each.lever.target].p_value >= 0.05
        elif form != "table":
            mean = np.average(other.estimation.predict(sample.flats.answers), weights=sample.flats.weights)
            assert abs(mean / each.lever.before - 1) >= 0.01


def test_the_fewest_forgeries_for_the_mean_equal_a_direct_count(tmp_path):
    stages = stages_of(tmp_path, town(1500))
    sample = stages.sample
    limits = sample.judgement.limits(stages.study.outliers)[:, sample.rows]
    # With an intercept, the mean fitted rent is the mean rent, so the largest possible changes are the best.
    gains = np.sort(np.maximum([sample.flats.rent - limits[0], limits[1] - sample.flats.rent], 0))[:, ::-1].cumsum(
        axis=1
    )
    fewest = min(row.searchsorted(0.01 * sample.flats.rent.sum()) + 1 for row in gains)
    assert find_levers(stages.estimation, limits)[1].lever.responses == fewest


def test_correlations_are_pearsons(tmp_path):
    flats = town().assign(bath=lambda f: (f.area > 90) | (f.index % 7 == 0))
    found = benchmark(tmp_path, flats).correlations
    assert found["area"]["bath"] == pytest.approx(flats.area.corr(flats.bath))
    assert found["area"]["location"] == pytest.approx(flats.area.corr(flats.groupby("location").area.transform("mean")))
