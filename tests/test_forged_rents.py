"""Forged rents, and the fewest responses that move the guide."""

import numpy as np
import pytest
from support import reference_flats, stages_of, town

from guidebuilder.challengers.levers import find_levers


def test_forged_rents_move_a_regressions_mean_by_their_own_sum(tmp_path):
    flats = town(1000)
    forgeries = stages_of(tmp_path, flats, benchmark={"forged_amount": 0.3}).benchmark().models["linear"].forgeries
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
