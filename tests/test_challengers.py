"""The risks against brute force and reference values."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from support import SHARED, needs_shared, stages_of, town

from guidebuilder.challengers.attacks import Attack, losses
from guidebuilder.challengers.benchmark import run_benchmark
from guidebuilder.model.flats import Feature, Flats
from guidebuilder.pipeline.stages import Stages


@pytest.mark.parametrize("seed", range(4))
def test_attacks_equal_a_plain_loop(seed):
    random = np.random.default_rng(seed)
    features = (
        Feature("x", "linear"),
        Feature("c", "category", ("a", "b", "c")),
        Feature("f", "flag"),
        Feature("g", "flag"),
    )
    which = random.integers(0, 3, 30)
    answers = np.array(
        [np.r_[0, 8, random.integers(0, 9, 28)], random.integers(0, 3, 30), which == 1, which == 2], float
    )
    flats = Flats(features, answers, random.normal(size=30), random.uniform(0.5, 2, 30))

    def predict(rows):
        return np.sin(rows[0]) * (1 + rows[2]) + rows[1] ** 2 / 3 - rows[3]

    def error(flat, row, value):
        wrong = answers[:, flat].copy()
        wrong[row] = value
        return None if wrong[2] and wrong[3] else (flats.rent[flat] - predict(wrong)) ** 2

    options = [range(9), range(3), range(2), range(2)]
    worst = np.full((4, 30), -1.0)
    for row, flat in product(range(4), range(30)):
        errors = [error(flat, row, value) for value in options[row] if row == 0 or value != answers[row, flat]]
        worst[row, flat] = max((e for e in errors if e is not None), default=-1)
    honest = np.square(flats.rent - predict(answers))
    shifts = [[error(i, 0, np.clip(answers[0, i] + shift, 0, 8)) for i in range(30)] for shift in range(-8, 9)]
    levels = [[error(i, 1, level) for i in range(30)] for level in range(3)]

    found = losses(predict, flats, Attack.on_each_feature(flats, [["f", "g"]]))
    assert found.per_flat == pytest.approx(np.where(worst < 0, honest, worst) @ flats.weights)
    assert found.per_flat_worst == pytest.approx(worst.max(axis=0) @ flats.weights)
    assert [found.shared[0].max(), found.shared[1].max()] == pytest.approx(
        [max(e @ flats.weights) for e in map(np.array, (shifts, levels))]
    )


@needs_shared
def test_linear_risks_equal_the_reference_values_under_leave_one_out():
    flats = Stages.from_files(SHARED / "munich-1999.toml").sample.flats

    def design(rows):
        return np.column_stack([np.ones(rows.shape[1]), *rows[:2], rows[2] == 1, rows[2] == 2, *rows[3:]])

    matrix, attacks = design(flats.answers), Attack.on_each_feature(flats, [])
    gram, moments = matrix.T @ matrix, matrix.T @ flats.rent
    total = None
    for row, (x, y) in enumerate(zip(matrix, flats.rent, strict=True)):
        slopes = np.linalg.solve(gram - np.outer(x, x), moments - x * y)
        part = losses(lambda rows, slopes=slopes: design(rows) @ slopes, flats.take(np.array([row])), attacks)
        total = part if total is None else total + part
    squares = [total.standard, *(shared.max() for shared in total.shared), *total.per_flat, total.per_flat_worst]
    expected = [2.03440, 3.69983, 2.38748, 2.49354, 2.17132, 2.32914, 2.69265]
    expected += [4.30165, 3.04234, 2.79178, 2.17132, 2.32914, 2.69265, 4.39953]
    assert np.sqrt(np.array(squares) / len(flats)) == pytest.approx(expected, abs=1e-4)


@needs_shared
def test_no_challenger_is_a_straw_man_on_munich():
    stages = Stages.from_files(SHARED / "munich-1999.toml")
    risks = {name: s.standard_risk for name, s in run_benchmark(stages.study, stages.sample.flats).models.items()}
    assert len(risks) == 9
    assert max(risks.values()) <= 2.06
    assert min(risk for name, risk in risks.items() if name != "spline") <= 1.95


def test_no_model_predicts_pure_noise_better_than_its_spread(tmp_path):
    flats = town(200).assign(rent=pd.Series(np.random.default_rng(0).normal(9, 1, 200)))
    stages = stages_of(tmp_path, flats, benchmark={"models": None, "folds": 4})
    for name, score in run_benchmark(stages.study, stages.sample.flats).models.items():
        assert score.standard_risk > 0.97 * flats.rent.std(), name
