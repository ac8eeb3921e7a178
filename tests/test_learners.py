"""What we compute in a library's place, against that library."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import BaggingRegressor, GradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from support import stages_of, town

from guidebuilder.challengers.encoding import Encoder
from guidebuilder.challengers.threats import Threats
from guidebuilder.challengers.training import train, train_with
from guidebuilder.challengers.trees import pruned_errors


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """Uneven areas, so that no two flats are equally near a third."""
    flats = town().assign(w=lambda f: 1 + f.index % 4, area=lambda f: f.area + np.sin(f.index).to_numpy().round(4))
    return stages_of(tmp_path_factory.mktemp("town"), flats, weights={"column": "w"}).estimation


def test_our_kernel_and_its_sum_are_libsvms(whole):
    subject, flats = train("svr", whole), whole.flats
    points, centre, spread = Encoder.of(flats, scaled=True)(flats.answers), flats.rent.mean(), flats.rent.std()
    theirs = SVR(epsilon=0.5, **subject.tuned)
    theirs.fit(points, (flats.rent - centre) / spread, flats.weights / flats.weights.mean())
    assert subject.predict(flats.answers) == pytest.approx(centre + spread * theirs.predict(points))


def test_our_neighbours_and_their_number_are_scikit_learns(whole):
    subject, flats = train("knn", whole), whole.flats
    points = Encoder.of(flats, scaled=True)(flats.answers)
    points *= np.abs(LinearRegression().fit(points, flats.rent).coef_)

    def means(count, table=None):
        sums = np.column_stack([flats.weights * flats.rent, flats.weights])
        return np.divide(*KNeighborsRegressor(count).fit(points, sums).predict(table).T)

    best = min(range(1, 41), key=lambda count: flats.weights @ np.square(means(count) - flats.rent))
    assert subject.tuned == {"n_neighbors": best}
    assert subject.predict(flats.answers) == pytest.approx(means(best, points))
    assert subject.left_out.predict(flats.answers) == pytest.approx(means(best))
    for count in (0, 2.5, 300):
        with pytest.raises(ValueError, match="from 1 to 299"):
            train_with("knn", whole, {"n_neighbors": count})


def test_of_equally_near_flats_the_earlier_is_the_neighbour(whole):
    flats = whole.flats
    twins = replace(flats.take(np.arange(300) % 100), rent=flats.rent)
    subject = train_with("knn", replace(whole, flats=twins), {"n_neighbors": 1})
    assert subject.predict(twins.answers) == pytest.approx(np.tile(flats.rent[:100], 3))


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        *(("knn", {"n_neighbors": count}) for count in (1, 5, 20)),
        *(("svr", {"gamma": gamma}) for gamma in (0.1, 5, 200)),  # the last makes the kernel underflow
    ],
)
def test_a_shortcut_gives_what_predicting_each_wrong_answer_gives(whole, name, parameters):
    trained, flats = train_with(name, whole, parameters), whole.flats
    changes = [(threat.row, threat.corruptions(flats).values) for threat in Threats.of(whole.study, flats).each]
    for subject in filter(None, (trained, trained.left_out)):
        honest = subject.predict(flats.answers)
        assert np.isfinite(np.vstack(subject.shortcut(flats.answers, changes))).any()
        for (row, wrong), shifts in zip(changes, subject.shifts(flats, honest, changes), strict=True):
            changed = np.arange(len(flats.answers))[:, None] == row
            expected = [subject.predict(np.where(changed, values, flats.answers)) - honest for values in wrong]
            np.testing.assert_allclose(shifts, expected, atol=1e-9)


def test_pruning_a_grown_tree_equals_growing_a_pruned_one(whole):
    learn, test = next(whole.flats.folds(3, 1))
    table, alphas = Encoder.of(learn), np.geomspace(1e-3, 10, 12)

    def grown(alpha):
        tree = DecisionTreeRegressor(min_samples_leaf=3, ccp_alpha=alpha, random_state=0)
        return tree.fit(table(learn.answers), learn.rent, learn.weights)

    expected = [test.weights @ np.square(test.rent - grown(alpha).predict(table(test.answers))) for alpha in alphas]
    assert pruned_errors(grown(0), alphas, table(test.answers), test) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("base", "learner"),
    [
        ({"base": "tree"}, DecisionTreeRegressor()),
        (
            {"base": "boosted_trees", "base_n_estimators": 5},
            GradientBoostingRegressor(n_estimators=5, learning_rate=0.2),
        ),
    ],
)
def test_our_mean_of_the_members_is_the_ensembles(whole, base, learner):
    flats, table = whole.flats, Encoder.of(whole.flats)(whole.flats.answers)
    subject = train_with("bagging", whole, base | {"n_estimators": 4, "min_samples_leaf": 1})
    theirs = BaggingRegressor(learner, 4, random_state=1).fit(table, flats.rent, flats.weights / flats.weights.mean())
    assert subject.predict(flats.answers) == pytest.approx(theirs.predict(table))
