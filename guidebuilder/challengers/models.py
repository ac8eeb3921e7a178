"""The table of models. Each is scaled and tuned on its training flats alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from guidebuilder.arrays import Floats
from guidebuilder.model.fit import Spec, fit_model
from guidebuilder.model.flats import Flats
from guidebuilder.tabulate.estimation import Estimation

Predict = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Challenger:
    """`train` takes the training flats, the `parameters` and a seed. The report prints the parameters."""

    train: Callable[[Estimation, dict[str, Any], int], Predict]
    parameters: dict[str, Any]


def _spline(training: Estimation, _parameters: dict[str, Any], _seed: int) -> Predict:
    return training.predict


def _linear(training: Estimation, _parameters: dict[str, Any], _seed: int) -> Predict:
    flats = training.flats
    straight = replace(flats, features=tuple(replace(f, kind="linear") if f.is_number else f for f in flats.features))
    varied = tuple(effect for effect in Spec.of(flats, "legal").effects if np.ptp(flats[effect[0]]))
    return fit_model(straight, Spec(varied)).model.predict


def _encoder(flats: Flats) -> Callable[[Floats], Floats]:
    """A row per flat: numbers standardised, flags as 0 and 1, and a column for each level of a category."""
    centres = [row.mean() if f.is_number else 0 for f, row in zip(flats.features, flats.answers, strict=True)]
    spreads = [(f.is_number and row.std()) or 1 for f, row in zip(flats.features, flats.answers, strict=True)]

    def encode(answers: Floats) -> Floats:
        parts = [
            np.equal.outer(np.arange(len(feature.levels)), row) if feature.levels else (row - centre) / spread
            for feature, row, centre, spread in zip(flats.features, answers, centres, spreads, strict=True)
            if feature.role == "legal"
        ]
        return np.ascontiguousarray(np.vstack(parts).T, dtype=np.float64)

    return encode


def _fitted(estimator: Any, flats: Flats) -> Predict:
    encode = _encoder(flats)
    estimator.fit(encode(flats.answers), flats.rent, sample_weight=flats.weights)
    return lambda answers: np.asarray(estimator.predict(encode(answers)), dtype=np.float64)


def _tree(training: Estimation, parameters: dict[str, Any], seed: int) -> Predict:
    from sklearn.model_selection import GridSearchCV, KFold
    from sklearn.tree import DecisionTreeRegressor

    flats = training.flats
    search = GridSearchCV(
        DecisionTreeRegressor(min_samples_leaf=parameters["min_samples_leaf"], random_state=seed),
        {"ccp_alpha": flats.rent.var() * np.array(parameters["ccp_alpha_per_variance"])},
        scoring="neg_mean_squared_error",
        cv=KFold(parameters["inner_folds"], shuffle=True, random_state=seed),
    )
    return _fitted(search, flats)


def _forest(training: Estimation, parameters: dict[str, Any], seed: int) -> Predict:
    from sklearn.ensemble import RandomForestRegressor

    flats = training.flats
    return _fitted(RandomForestRegressor(**parameters, random_state=seed), flats)


def _gradient_boosting(training: Estimation, parameters: dict[str, Any], seed: int) -> Predict:
    from sklearn.ensemble import HistGradientBoostingRegressor

    flats = training.flats
    return _fitted(HistGradientBoostingRegressor(**parameters, random_state=seed), flats)


def _xgboost(training: Estimation, parameters: dict[str, Any], seed: int) -> Predict:
    from xgboost import XGBRegressor

    flats = training.flats
    # A fifth of the training flats sets the number of rounds; the model then learns from all of them.
    inner, check = next(flats.folds(5, seed))
    encode = _encoder(flats)
    trial = XGBRegressor(**parameters, random_state=seed, n_jobs=1).fit(
        encode(inner.answers),
        inner.rent,
        sample_weight=inner.weights,
        eval_set=[(encode(check.answers), check.rent)],
        sample_weight_eval_set=[check.weights],
        verbose=False,
    )
    final = parameters | {"n_estimators": trial.best_iteration + 1, "early_stopping_rounds": None}
    return _fitted(XGBRegressor(**final, random_state=seed, n_jobs=1), flats)


def _knn(training: Estimation, parameters: dict[str, Any], _seed: int) -> Predict:
    from sklearn.neighbors import NearestNeighbors

    flats = training.flats
    # Distance is measured in euros of linear effect, so that a feature without effect does not dilute it.
    encode = _encoder(flats)
    points = encode(flats.answers)
    slopes = np.abs(np.linalg.lstsq(points - points.mean(axis=0), flats.rent, rcond=1e-8)[0])
    index = NearestNeighbors(algorithm="brute").fit(points * slopes)
    most = min(parameters["max_neighbors"], len(flats) - 1)
    nearest = index.kneighbors(n_neighbors=most, return_distance=False)
    weighted = flats.weights * flats.rent
    left_out = weighted[nearest].cumsum(axis=1) / flats.weights[nearest].cumsum(axis=1)
    count = int((flats.weights @ np.square(left_out - flats.rent[:, None])).argmin()) + 1

    def predict(answers: Floats) -> Floats:
        chosen = index.kneighbors(encode(answers) * slopes, count, return_distance=False)
        return np.asarray(weighted[chosen].sum(axis=1) / flats.weights[chosen].sum(axis=1), dtype=np.float64)

    return predict


def _mlp(training: Estimation, parameters: dict[str, Any], seed: int) -> Predict:
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.neural_network import MLPRegressor
    from sklearn.preprocessing import StandardScaler

    flats = training.flats
    network = MLPRegressor(**parameters, random_state=seed)
    return _fitted(TransformedTargetRegressor(network, transformer=StandardScaler()), flats)


CHALLENGERS = {
    "spline": Challenger(_spline, {}),
    "linear": Challenger(_linear, {}),
    "tree": Challenger(
        _tree,
        {
            "min_samples_leaf": 10,
            "ccp_alpha_per_variance": [0.0002, 0.0005, 0.001, 0.002, 0.005],
            "inner_folds": 5,
        },
    ),
    "bagging": Challenger(_forest, {"n_estimators": 60, "min_samples_leaf": 8, "max_features": 1.0}),
    "random_forest": Challenger(_forest, {"n_estimators": 100, "min_samples_leaf": 5, "max_features": 0.4}),
    "gradient_boosting": Challenger(
        _gradient_boosting,
        {
            "learning_rate": 0.1,
            "max_depth": 3,
            "max_iter": 500,
            "min_samples_leaf": 10,
            "early_stopping": True,
            "n_iter_no_change": 20,
        },
    ),
    "xgboost": Challenger(
        _xgboost,
        {
            "learning_rate": 0.1,
            "max_depth": 2,
            "n_estimators": 800,
            "subsample": 0.8,
            "early_stopping_rounds": 30,
        },
    ),
    "knn": Challenger(_knn, {"max_neighbors": 60}),
    "mlp": Challenger(_mlp, {"hidden_layer_sizes": [16], "solver": "lbfgs", "alpha": 10.0, "max_iter": 200}),
}
