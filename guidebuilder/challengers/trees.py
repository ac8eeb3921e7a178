"""The challengers that are made of trees."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guidebuilder.arrays import Floats, Indices
from guidebuilder.challengers.encoding import Encoder
from guidebuilder.challengers.forest import Forest, sklearn_trees, xgboost_trees
from guidebuilder.challengers.regressions import AUTO, Parameters, inner_splits
from guidebuilder.challengers.subjects import Subject
from guidebuilder.model.flats import Flats
from guidebuilder.tabulate.estimation import Estimation

_PRUNING = np.geomspace(1e-4, 1e-2, 5)  # shares of the rents' variance
_BOOSTED_BASE: Parameters = {"base_n_estimators": 60, "base_learning_rate": 0.2, "max_depth": 3}


def _fitted(estimator: Any, training: Estimation) -> tuple[Subject, Encoder]:
    from sklearn import config_context

    flats, settings, encode = training.flats, training.study.benchmark, Encoder.of(training.flats)
    # Our own parameters need no check, which a booster would repeat for each tree.
    with config_context(skip_parameter_validation=not (settings.parameters or settings.grids)):
        estimator.fit(np.asfortranarray(encode(flats.answers), np.float32), flats.rent, sample_weight=flats.weights)
    return Subject(lambda answers, _: np.asarray(estimator.predict(encode(answers)), dtype=np.float64)), encode


def _summed(estimator: Any, training: Estimation) -> Subject:
    subject, encode = _fitted(estimator, training)
    subject.forest = Forest(tuple(sklearn_trees(estimator)), encode)
    return subject


def _leaf_size(parameters: Parameters, flats: Flats, least: int) -> Parameters:
    """Leaves grow with a sample past 3,000 flats, which averages more noise and keeps the trees' size."""
    automatic = parameters["min_samples_leaf"] == AUTO
    return {"min_samples_leaf": max(least, round(least * len(flats) / 3000))} if automatic else {}


def tree(training: Estimation, parameters: Parameters, seed: int) -> Subject:
    from sklearn.tree import DecisionTreeRegressor

    flats = training.flats
    tuned = _leaf_size(parameters, flats, 10)
    if parameters["ccp_alpha"] == AUTO:
        table, errors = Encoder.of(flats)(flats.answers).astype(np.float32), np.zeros(len(_PRUNING))
        for learn, test in inner_splits(flats, seed, 3):
            grown = DecisionTreeRegressor(**parameters | tuned | {"ccp_alpha": 0}, random_state=seed)
            grown.fit(table[learn], flats.rent[learn], flats.weights[learn])
            errors += pruned_errors(grown, _PRUNING * flats.rent.var(), table[test], flats.take(test))
        tuned["ccp_alpha"] = float(_PRUNING[errors.argmin()] * flats.rent.var())
    return replace(_summed(DecisionTreeRegressor(**parameters | tuned, random_state=seed), training), tuned=tuned)


def pruned_errors(grown: Any, alphas: Floats, table: NDArray[np.float32], test: Flats) -> Floats:
    """The test flats' squared errors once the tree is pruned at each cost per leaf, without growing it again."""
    nodes = grown.tree_
    flat, node = grown.decision_path(table).nonzero()
    squares = test.weights[flat] * np.square(test.rent[flat] - nodes.value[node, 0, 0])
    errors = np.tile(np.bincount(node, squares, nodes.node_count)[:, None], len(alphas))
    costs = np.add.outer(nodes.impurity * nodes.weighted_n_node_samples / nodes.weighted_n_node_samples[0], alphas)
    for at in np.flatnonzero(nodes.children_left >= 0)[::-1]:  # children come after their parent
        left, right = nodes.children_left[at], nodes.children_right[at]
        kept = costs[left] + costs[right] < costs[at]
        for figures in (costs, errors):
            figures[at] = np.where(kept, figures[left] + figures[right], figures[at])
    return np.asarray(errors[0])


def _base_learner(parameters: Parameters, depth: int | None) -> tuple[Any, Parameters, Parameters]:
    """The base learner, the settings that it was given unasked, and the parameters that are left for the ensemble."""
    from sklearn.ensemble import GradientBoostingRegressor
    from sklearn.tree import DecisionTreeRegressor

    if parameters["base"] not in ("tree", "boosted_trees"):
        raise ValueError('base must be "tree" or "boosted_trees"')
    boosted = parameters["base"] == "boosted_trees"
    usual = _BOOSTED_BASE if boosted else {"max_depth": depth} if depth else {}
    filled = {key: value for key, value in usual.items() if key not in parameters}
    rest = {key: value for key, value in (parameters | filled).items() if key != "base"}
    own = [key for key in rest if key in ("max_depth", "min_samples_leaf") or key.startswith("base_")]
    learner = GradientBoostingRegressor if boosted else DecisionTreeRegressor
    return learner(**{key.removeprefix("base_"): rest.pop(key) for key in own}), filled, rest


def _bagged(estimator: Any, training: Estimation, tuned: Parameters) -> Subject:
    """For leave-one-out, also the out-of-bag model: for each flat, the mean of the members that never saw it."""
    flats, (_, encode) = training.flats, _fitted(estimator, training)
    members = [tuple(sklearn_trees(member, 1 / len(estimator.estimators_))) for member in estimator.estimators_]

    def mean(answers: Floats, _: Indices) -> Floats:
        """The ensemble's own `predict` would check and copy the table for each member."""
        table = encode(answers).astype(np.float32)
        each = (getattr(member, "tree_", member).predict(table).ravel() for member in estimator.estimators_)
        return sum(each, np.zeros(len(table))) / len(members)

    forest = Forest(sum(members, ()), encode)
    subject = Subject(mean, forest=forest, tuned=tuned)
    if training.study.benchmark.protocol != "loo":
        return subject
    unseen = np.array([np.bincount(drawn, minlength=len(flats)) == 0 for drawn in estimator.estimators_samples_]).T

    def out_of_bag(answers: Floats, owners: Indices) -> Floats:
        table, counted, total = encode(answers).astype(np.float32), unseen[owners], np.zeros(len(owners))
        for member, rows in zip(estimator.estimators_, counted.T, strict=True):
            if rows.any():
                total[rows] += member.predict(table[rows])
        # A flat that every member saw has no such prediction, and gets the mean rent.
        counts = counted.sum(axis=1)
        return np.where(counts, total / np.maximum(counts, 1), flats.mean_rent)

    by_tree = np.repeat(unseen, [len(trees) for trees in members], axis=1)
    subject.left_out = Subject(out_of_bag, forest=replace(forest, counted=by_tree))
    return subject


def bagging(training: Estimation, parameters: Parameters, seed: int) -> Subject:
    from sklearn.ensemble import BaggingRegressor

    tuned = _leaf_size(parameters, training.flats, 8)
    base, filled, rest = _base_learner(parameters | tuned, None)
    return _bagged(BaggingRegressor(base, **rest, random_state=seed), training, tuned | filled)


def random_forest(training: Estimation, parameters: Parameters, seed: int) -> Subject:
    from sklearn.ensemble import RandomForestRegressor

    tuned = _leaf_size(parameters, training.flats, 5)
    return _bagged(RandomForestRegressor(**parameters | tuned, random_state=seed), training, tuned)


def extra_trees(training: Estimation, parameters: Parameters, seed: int) -> Subject:
    from sklearn.ensemble import ExtraTreesRegressor

    tuned = _leaf_size(parameters, training.flats, 4)
    return _bagged(ExtraTreesRegressor(**parameters | tuned, bootstrap=True, random_state=seed), training, tuned)


def adaboost(training: Estimation, parameters: Parameters, seed: int) -> Subject:
    from sklearn.ensemble import AdaBoostRegressor

    base, filled, rest = _base_learner(parameters, 6)
    estimator = AdaBoostRegressor(base, **rest, random_state=seed)
    subject, encode = _fitted(estimator, training)
    # Its prediction is a median and not a sum, so each stretch between splits has to be tried.
    return replace(subject, steps=Forest(tuple(sklearn_trees(estimator)), encode).steps, tuned=filled)


def gradient_boosting(training: Estimation, parameters: Parameters, seed: int) -> Subject:
    from sklearn.ensemble import GradientBoostingRegressor

    settings = dict(parameters)
    settings["loss"] = {"squared": "squared_error", "absolute": "absolute_error"}.get(
        settings["loss"], settings["loss"]
    )
    # scikit-learn has one parameter for both the quantile and Huber's threshold.
    tuned: Parameters = {"quantile": 0.5} if settings["loss"] == "quantile" and "quantile" not in settings else {}
    quantile = settings.pop("quantile", 0.5)
    settings |= {"alpha": quantile} if settings["loss"] == "quantile" else {}
    if settings["n_estimators"] != AUTO:
        return replace(_summed(GradientBoostingRegressor(**settings, random_state=seed), training), tuned=tuned)
    # It holds a tenth of the training flats back, and grows until their error stops falling.
    stopping = {"n_estimators": 1000, "n_iter_no_change": 20, "validation_fraction": 0.1}
    estimator = GradientBoostingRegressor(**settings | stopping, random_state=seed)
    subject = _summed(estimator, training)
    return replace(subject, tuned=tuned | {"n_estimators_": int(estimator.n_estimators_)})


def xgboost(training: Estimation, parameters: Parameters, seed: int) -> Subject:
    import xgboost as library

    flats, encode, tuned = training.flats, Encoder.of(training.flats), {}
    table = encode(flats.answers)
    settings = {key: value for key, value in parameters.items() if key != "n_estimators"} | {"seed": seed, "nthread": 1}

    def data(rows: Indices | slice) -> Any:
        return library.DMatrix(table[rows], flats.rent[rows], weight=flats.weights[rows], nthread=1)

    if parameters["n_estimators"] == AUTO:
        learn, check = map(data, inner_splits(flats, seed)[0])
        trial = library.train(
            settings, learn, 1000, evals=[(check, "check")], early_stopping_rounds=20, verbose_eval=False
        )
        tuned["n_estimators"] = trial.best_iteration + 1
    booster = library.train(settings, data(slice(None)), (parameters | tuned)["n_estimators"])
    return Subject(
        lambda answers, _: np.asarray(booster.inplace_predict(encode(answers)), dtype=np.float64),
        forest=Forest(tuple(xgboost_trees(booster)), encode),
        tuned=tuned,
    )
