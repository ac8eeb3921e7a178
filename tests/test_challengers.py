"""The benchmark: fairness, protocols, metrics and settings."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from support import SHARED, needs_shared, reference_flats, stages_of, town

from guidebuilder import GuidebuilderError
from guidebuilder.challengers import table
from guidebuilder.challengers.accuracy import accuracy, difference
from guidebuilder.challengers.attacks import Assault
from guidebuilder.challengers.threats import Threats
from guidebuilder.challengers.training import train
from guidebuilder.challengers.trials import guarded
from guidebuilder.pipeline.stages import Stages


def benchmark(tmp_path, flats=None, jobs=None, **settings):
    return replace(stages_of(tmp_path, flats, benchmark=settings), jobs=jobs).benchmark()


@needs_shared
def test_no_challenger_is_a_straw_man_on_munich():
    whole = Stages.from_files(SHARED / "munich-1999.toml").estimation
    threats, squares = Threats.of(whole.study, whole.flats), dict.fromkeys(table.chosen_models(whole.study), 0)
    for (learn, test), name in product(whole.flats.folds(10, 1), squares):
        subject = guarded(train, name, replace(whole, flats=learn, final=False))
        if not squares[name]:
            assault = Assault(subject, test, threats)
            assert np.isfinite(assault.losses(assault.plan(), [2]).per_flat_k).all()
        squares[name] += np.square(test.rent - subject.predict(test.answers)).sum()
    risks = {name: np.sqrt(total / len(whole.flats)) for name, total in squares.items()}
    assert len(risks) == 17
    assert max(risks.values()) <= 2.06
    assert min(risk for name, risk in risks.items() if name not in ("spline", "guide")) <= 1.95


def test_no_model_predicts_pure_noise_and_jobs_change_nothing(tmp_path):
    flats = town(200).assign(rent=pd.Series(np.random.default_rng(0).normal(9, 1, 200)))
    few = {name: {"n_estimators": 8} for name in ("bagging", "random_forest", "extra_trees", "adaboost")}
    settings = {"models": None, "folds": 3, "log_response": True, "parameters": few}
    result = benchmark(tmp_path, flats, 2, **settings)
    assert len(result.models) == 17
    assert all(score.held_out.r2 < 0.03 for score in result.models.values())
    assert result.to_json() == benchmark(tmp_path, flats, 1, **settings).to_json()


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


def test_a_refit_for_each_flat_is_refused_past_the_limit_and_a_shortcut_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr("guidebuilder.challengers.benchmark._MOST_REFITS", 299)
    with pytest.raises(
        GuidebuilderError, match=r'300 times, and the limit is 299: guide and svr\. Use the protocol "kf'
    ):
        benchmark(tmp_path, town(300), 1, protocol="loo", models=["guide", "linear", "svr"])
    assert benchmark(tmp_path, None, 1, protocol="loo").held_out_flats == 300


def test_a_study_sets_parameters_and_grids_and_sees_what_was_chosen(tmp_path):
    fixed = {"n_estimators": 30, "learning_rate": 0.15, "max_depth": 2}  # which leaves no grid to search
    parameters = {"gradient_boosting": {"loss": "quantile", "quantile": 0.9, "subsample": 0.5} | fixed}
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
    assert result.models["gradient_boosting"].choices == ()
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


def test_correlations_are_pearsons(tmp_path):
    flats = town().assign(bath=lambda f: (f.area > 90) | (f.index % 7 == 0))
    found = benchmark(tmp_path, flats).correlations
    assert found["area"]["bath"] == pytest.approx(flats.area.corr(flats.bath))
    assert found["area"]["location"] == pytest.approx(flats.area.corr(flats.groupby("location").area.transform("mean")))
