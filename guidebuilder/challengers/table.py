"""The table of models. A new challenger is an entry here and a name in the wording."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from guidebuilder.challengers import neighbours, regressions, smooth, trees
from guidebuilder.challengers.regressions import AUTO, Parameters
from guidebuilder.challengers.subjects import Subject
from guidebuilder.errors import quoted, refuse, suggestion
from guidebuilder.study import Study
from guidebuilder.tabulate.estimation import Estimation


@dataclass(frozen=True)
class Challenger:
    """`parameters` are the defaults, where "auto" is chosen cheaply in training, and `grid` is the thorough search.

    A study may set these keys and those in `further`, and no others: auditors run other people's studies.
    `shortcut` is how leave-one-out is had without refitting. Past `most_flats` the model learns from a subsample.
    The last three say what a court needs: stated effects, calculation by hand, and a result that needs no seed.
    """

    train: Callable[[Estimation, Parameters, int], Subject]
    parameters: Parameters = field(default_factory=dict)
    grid: dict[str, list[Any]] = field(default_factory=dict)
    further: tuple[str, ...] = ()
    shortcut: Literal["closed_form", "out_of_bag"] | None = None
    most_flats: int | None = None
    states_effects: bool = False
    by_hand: bool = False
    seedless: bool = False


def _readable(train: Any, *settings: Any, seedless: bool = True, **more: Any) -> Challenger:
    return Challenger(train, *settings, states_effects=True, by_hand=True, seedless=seedless, **more)  # type: ignore[misc]


_BASE = ("max_depth", "base_n_estimators", "base_learning_rate")
_LEAVES: dict[str, list[Any]] = {"min_samples_leaf": [2, 5, 12]}
_FOREST_GRID = _LEAVES | {"max_features": [0.3, 0.6, 1.0]}
_BOOSTING_GRID: dict[str, list[Any]] = {"max_depth": [2, 3, 5], "learning_rate": [0.05, 0.15]}

CHALLENGERS = {
    "spline": Challenger(regressions.spline, shortcut="closed_form", states_effects=True, seedless=True),
    "guide": _readable(regressions.guide),
    "linear": _readable(regressions.linear, shortcut="closed_form"),
    "ridge": _readable(regressions.ridge, {"alpha": AUTO}, {"alpha": [0.1, 1, 10, 100, 1000]}, shortcut="closed_form"),
    "lasso": _readable(regressions.elastic_net, {"alpha": AUTO}, {"alpha": [0.0003, 0.003, 0.03]}, seedless=False),
    "elastic_net": _readable(
        regressions.elastic_net, {"alpha": AUTO, "l1_ratio": 0.5}, {"l1_ratio": [0.1, 0.5, 0.9]}, seedless=False
    ),
    "huber": _readable(regressions.huber, {"epsilon": 1.35, "alpha": 0.0001}, {"epsilon": [1.1, 1.35, 2.0]}),
    "tree": Challenger(
        trees.tree, {"ccp_alpha": AUTO, "min_samples_leaf": AUTO}, _LEAVES, ("max_depth",), by_hand=True
    ),
    "bagging": Challenger(
        trees.bagging,
        {"base": "tree", "n_estimators": 30, "min_samples_leaf": AUTO},
        _LEAVES,
        (*_BASE, "max_samples"),
        "out_of_bag",
    ),
    "random_forest": Challenger(
        trees.random_forest,
        {"n_estimators": 60, "min_samples_leaf": AUTO, "max_features": 0.4},
        _FOREST_GRID,
        ("max_depth", "max_samples"),
        "out_of_bag",
    ),
    "extra_trees": Challenger(
        trees.extra_trees,
        {"n_estimators": 40, "min_samples_leaf": AUTO, "max_features": 0.8},
        _FOREST_GRID,
        ("max_depth", "max_samples"),
        "out_of_bag",
    ),
    "adaboost": Challenger(
        trees.adaboost,
        {
            "base": "tree",
            "n_estimators": 15,
            "learning_rate": 0.5,
            "loss": "exponential",
            "min_samples_leaf": 10,
        },
        {"max_depth": [4, 6, 8], "learning_rate": [0.1, 0.5]},
        _BASE,
    ),
    "gradient_boosting": Challenger(
        trees.gradient_boosting,
        {"loss": "squared", "n_estimators": AUTO, "learning_rate": 0.15, "max_depth": 3}
        | {"min_samples_leaf": 10, "max_features": 0.3, "subsample": 1.0},
        _BOOSTING_GRID,
        ("quantile",),
    ),
    "xgboost": Challenger(
        trees.xgboost,
        {"n_estimators": AUTO, "learning_rate": 0.15, "max_depth": 2, "subsample": 0.8},
        _BOOSTING_GRID,
        ("colsample_bytree", "min_child_weight", "reg_lambda", "reg_alpha", "gamma"),
    ),
    "knn": Challenger(
        neighbours.knn, {"n_neighbors": AUTO}, {"n_neighbors": [5, 10, 20, 40]}, (), "closed_form", 8000, seedless=True
    ),
    "svr": Challenger(
        smooth.svr,
        {"C": 1.0, "epsilon": 0.5, "gamma": AUTO},
        {"C": [0.3, 1.0, 5.0], "epsilon": [0.2, 0.5]},
        most_flats=5000,
        seedless=True,
    ),
    "mlp": Challenger(
        smooth.mlp,
        {"hidden_layer_sizes": [16], "activation": "relu", "solver": "lbfgs", "alpha": 10.0, "max_iter": 100},
        {"hidden_layer_sizes": [[8], [32], [32, 16]], "alpha": [3.0, 10.0]},
        ("learning_rate_init", "batch_size", "early_stopping"),
    ),
}


def chosen_models(study: Study) -> list[str]:
    """The study's models in the table's order. The spline is what they are measured against, so it always runs."""
    refuse(list(_unknown(study)))
    names = study.benchmark.models
    return [name for name in CHALLENGERS if names is None or name == "spline" or name in names]


def _unknown(study: Study) -> Iterator[str]:
    settings = study.benchmark
    for name in (*(settings.models or ()), *settings.parameters, *settings.grids):
        if name not in CHALLENGERS:
            yield f"There is no model {quoted(name)}. {suggestion(name, CHALLENGERS)}"
            continue
        known = [*CHALLENGERS[name].parameters, *CHALLENGERS[name].further]
        for key in (*settings.parameters.get(name, ()), *settings.grids.get(name, ())):
            if key not in known:
                yield f"The model {name} has no parameter {quoted(key)}. {suggestion(key, known)}"
