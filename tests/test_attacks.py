"""Every shortcut of the attacks against brute force, and the linear model against its reference values."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from support import SHARED, needs_shared, stages_of, town

from guidebuilder.challengers.attacks import Assault
from guidebuilder.challengers.encoding import Encoder
from guidebuilder.challengers.threats import Threats
from guidebuilder.challengers.training import train, train_with
from guidebuilder.pipeline.stages import Stages
from guidebuilder.tabulate.estimation import Estimation

FLAGS = {name: {"kind": "flag"} for name in ("stove", "floor")}
RIVALS = [["bath", "stove"], ["stove", "floor"]]
TREES = ["tree", "bagging", "random_forest", "extra_trees", "adaboost", "gradient_boosting", "xgboost"]


def setting(tmp_path, seed=0, **sections):
    """A small town with few distinct numbers, so that every possible answer can be tried."""
    flats = town(150, seed).assign(area=lambda f: f.area // 15 * 15 + 10, year=lambda f: f.year // 30 * 30)
    flats["stove"] = (flats.bath == 0) & (flats.index % 3 == 0)
    flats["floor"] = ~flats.stove & (flats.index % 2 == 0)
    flats["rent"] += 0.7 * flats.floor - flats.stove
    sections["model"] = {"exclusive": RIVALS} | sections.get("model", {})
    stages = stages_of(
        tmp_path, flats.assign(w=1 + flats.index % 4), features=FLAGS, weights={"column": "w"}, **sections
    )
    return stages.estimation, Threats.of(stages.study, stages.sample.flats)


def worst_errors(predict, flats, threats, k, points):
    """Each flat's largest squared error over every way to give exactly k wrong answers, or as many as it can."""
    rivals = [[flats.position(name) for name in pair] for pair in RIVALS]
    worst = []
    for flat, truth in enumerate(flats.answers.T):
        options = {
            threat.row: np.linspace(*threat.ends, points)
            if flats.features[threat.row].is_number
            else np.setdiff1d(np.arange(flats.features[threat.row].choices), truth[threat.row])
            for threat in threats.each
        }
        for size in range(k, 0, -1):
            tried = []
            for rows in combinations(options, size):
                wrong = np.repeat(truth[:, None], np.prod([len(options[row]) for row in rows]), axis=1)
                wrong[list(rows)] = np.array(list(product(*map(options.get, rows)))).T
                tried.append(wrong[:, (wrong[rivals].sum(axis=1) < 2).all(axis=0)])
            if (wrong := np.hstack(tried)).size:
                break
        worst.append(np.square(flats.rent[flat] - predict(wrong, flat)).max())
    return np.array(worst)


@pytest.mark.parametrize(
    ("name", "sections"),
    [("spline", {}), ("spline", {"model": {"form": "factors"}}), ("lasso", {"benchmark": {"log_response": True}})],
)
def test_additive_models_are_attacked_exactly_for_every_k(tmp_path, name, sections):
    whole, threats = setting(tmp_path, **sections)
    subject, test = train(name, whole), whole.flats.take(np.arange(8))
    assault = Assault(subject, test, threats)
    losses = assault.losses(assault.plan(), range(2, 8))
    for k, ours in enumerate([losses.per_flat[-1], *losses.per_flat_k], 1):
        brute = worst_errors(lambda wrong, _: subject.predict(wrong), test, threats, k, 33) @ test.weights
        assert ours == pytest.approx(brute, rel=2e-3), k  # brute force has the coarser grid
        assert ours >= brute - 1e-9


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        *((name, {}) for name in ("guide", *TREES)),
        *((name, {"base": "boosted_trees", "n_estimators": 3}) for name in ("bagging", "adaboost")),
    ],
)
def test_step_models_are_attacked_exactly_for_one_answer_and_never_overstated_for_two(tmp_path, name, parameters):
    whole, threats = setting(tmp_path, 1, benchmark={"parameters": {name: parameters}})
    subject, test = train(name, whole), whole.flats.take(np.arange(6))
    assault = Assault(subject, test, threats)
    losses = assault.losses(assault.plan(), [2])
    one = worst_errors(lambda wrong, _: subject.predict(wrong), test, threats, 1, 4001) @ test.weights
    two = worst_errors(lambda wrong, _: subject.predict(wrong), test, threats, 2, 121) @ test.weights
    assert subject.exact
    assert losses.per_flat[-1] == pytest.approx(one, rel=1e-6)
    assert (
        np.square(test.rent - assault.predictions) @ test.weights
        < losses.per_flat_k[0]
        <= two * (1.02 if name == "extra_trees" else 1 + 1e-6)
    )  # its splits are finer


@pytest.mark.parametrize("name", ["spline", "svr", "xgboost"])
def test_shared_and_plausible_attacks_equal_a_plain_loop(tmp_path, name):
    whole, threats = setting(tmp_path, 2, benchmark={"plausible": {"year": 30}})
    subject, flats = train(name, whole), whole.flats
    assault = Assault(subject, flats, threats)
    plan = assault.plan()
    losses = assault.losses(plan, [3])

    def corrupted(answers, row, choice):
        answers, feature = answers.copy(), flats.features[row]
        if feature.is_number:
            answers[row] = np.clip(answers[row] + choice, flats.answers[row].min(), flats.answers[row].max())
        elif feature.levels:
            answers[row] = choice
        else:
            others = [flats.position(other) for pair in RIVALS if feature.name in pair for other in pair]
            free = flats.answers[[other for other in others if other != row]].sum(axis=0) == 0
            answers[row] = np.where(free, 1 - answers[row], answers[row])
        return answers

    def loss(answers):
        return np.square(flats.rent - subject.predict(answers)) @ flats.weights

    choices = [
        np.linspace(-1, 1, 17) * np.ptp(row) if f.is_number else range(len(f.levels) or 1)
        for f, row in zip(flats.features, flats.answers, strict=True)
    ]
    expected = [loss(corrupted(flats.answers, row, choice)) for row, own in enumerate(choices) for choice in own]
    assert losses.shared == pytest.approx(expected)
    three = flats.answers
    for row, number in plan[:3]:
        three = corrupted(three, row, choices[row][number])
    assert losses.shared_k[0] == pytest.approx(loss(three))
    for row, error in ((0, 0.1 * flats["area"]), (1, 30)):
        moves = [
            np.abs(subject.predict(corrupted(flats.answers, row, sign * error)) - assault.predictions)
            for sign in (1, -1)
        ]
        assert losses.monthly[row] == pytest.approx(np.maximum(*moves) * flats["area"] @ flats.weights)


@pytest.mark.parametrize("name", ["linear", "ridge", "spline"])
def test_closed_form_leave_one_out_equals_refits(tmp_path, name):
    whole, threats = setting(tmp_path, 3)
    subject, flats, (stage,) = train(name, whole), whole.flats, whole.fit.stages
    spreads = np.vstack([flats.answers[2] == 1, flats.answers[2] == 2, np.delete(flats.answers, 2, axis=0)]).std(axis=1)

    def columns(answers):
        return np.vstack([answers[2] == 1, answers[2] == 2, np.delete(answers, 2, axis=0)]).T / spreads

    models = []
    for flat in range(len(flats)):
        weights = flats.weights * (np.arange(len(flats)) != flat)
        if name == "spline":
            weighted = stage.matrix * weights
            slopes = np.linalg.solve(weighted @ stage.matrix.T + np.diag(stage.penalty), weighted @ flats.rent)
            models.append(replace(whole.fit.model, coefficients=slopes).predict)
        else:
            ridge = Ridge(subject.tuned.get("alpha", 0)).fit(columns(flats.answers), flats.rent, weights)
            models.append(lambda answers, ridge=ridge: ridge.predict(columns(answers)))
    assault = Assault(subject.left_out, flats, threats)
    assert assault.predictions == pytest.approx(
        [model(flats.answers[:, [flat]])[0] for flat, model in enumerate(models)]
    )
    brute = worst_errors(lambda wrong, flat: models[flat](wrong), flats, threats, 1, 129) @ flats.weights
    assert assault.losses(assault.plan(), []).per_flat[-1] == pytest.approx(brute, rel=1e-4)


def test_out_of_bag_and_nearest_neighbours_leave_each_flat_out(tmp_path):
    whole, threats = setting(tmp_path, 4, benchmark={"protocol": "loo"})
    flats, parameters = whole.flats, {"n_estimators": 30, "min_samples_leaf": 5}
    forest = train_with("random_forest", whole, parameters).left_out
    theirs = RandomForestRegressor(**parameters, oob_score=True, random_state=1)
    theirs.fit(Encoder.of(flats)(flats.answers), flats.rent, flats.weights / flats.weights.mean())
    assault = Assault(forest, flats, threats)
    assert assault.predictions == pytest.approx(theirs.oob_prediction_)
    brute = worst_errors(
        lambda wrong, flat: forest.predict_raw(wrong, np.full(wrong.shape[1], flat)), flats, threats, 1, 61
    )
    assert assault.losses(assault.plan(), []).per_flat[-1] == pytest.approx(brute @ flats.weights)

    distinct = stages_of(tmp_path, town(100)).estimation
    nearest = train_with("knn", Estimation(distinct.study, distinct.flats, "additive"), {"n_neighbors": 1})
    assert nearest.predict(distinct.flats.answers) == pytest.approx(distinct.flats.rent)
    assert (nearest.left_out.predict(distinct.flats.answers) == distinct.flats.rent).mean() < 0.05


@needs_shared
def test_linear_risks_equal_the_reference_values():
    read = Stages.from_files(SHARED / "munich-1999.toml")
    score = (
        replace(read, study=read.study.changed("", benchmark={"models": "linear", "protocol": "loo"}))
        .benchmark()
        .models["linear"]
    )
    assert (score.estimate, score.standard_risk) == ("closed_form", pytest.approx(2.03440, abs=1e-4))
    risks = [*score.by_feature.values(), score.adversarial_risk]
    assert [r.shared for r in risks] == pytest.approx(
        [3.69983, 2.38748, 2.49354, 2.17132, 2.32914, 2.69265, 3.69983], abs=1e-4
    )
    assert [r.per_flat for r in risks] == pytest.approx(
        [4.30165, 3.04234, 2.79178, 2.17132, 2.32914, 2.69265, 4.39953], abs=1e-4
    )
