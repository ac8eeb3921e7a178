"""SHAP beside the guide, and the interactions that it proposes."""

import tomllib
from dataclasses import replace

import numpy as np
import pytest
from support import stages_of, town

from guidebuilder.challengers.explanation import guide_contributions, shap_values
from guidebuilder.challengers.training import train

BOOSTERS = ["gradient_boosting", "xgboost"]


@pytest.fixture(autouse=True)
def _without_forged_rents(monkeypatch):
    """Their six refits have no part in an explanation."""
    monkeypatch.setattr("guidebuilder.challengers.trials._forgeries", lambda *_: [])


def benchmark(tmp_path, flats, **settings):
    return replace(stages_of(tmp_path, flats, benchmark=settings), jobs=1).benchmark()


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
    result = benchmark(tmp_path, flats.assign(rent=flats.rent + 2 + planted(flats)), models=BOOSTERS, folds=5)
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
    explanation = benchmark(tmp_path, town(800, seed), models="xgboost", folds=5).explanation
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
        explanation = benchmark(tmp_path, flats, models="xgboost", folds=3, log_response=log_response).explanation
        assert explanation.proposals[0].strength == pytest.approx(0.75, abs=0.25)  # 3 × ½ × ½
