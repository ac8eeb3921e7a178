"""The study's own model, its printed guide, and the linear challengers."""

from dataclasses import replace
from typing import Any

import numpy as np

from guidebuilder.arrays import Floats, Indices
from guidebuilder.challengers.forest import Ranges
from guidebuilder.challengers.subjects import Additive, Subject
from guidebuilder.guide import Classes
from guidebuilder.model.design import design
from guidebuilder.model.fit import Model, Spec
from guidebuilder.model.flats import Flats
from guidebuilder.tabulate.estimation import Estimation

Parameters = dict[str, Any]
AUTO = "auto"
INNER_FOLDS = 5


def spline(training: Estimation, _parameters: Parameters, _seed: int) -> Subject:
    if training.form == "table":
        return guide(training, _parameters, _seed)
    fit = training.fit
    if training.form == "percent" or any(term.condition for term in fit.model.terms):
        return Subject(lambda answers, _: training.predict(answers))
    subject, (stage,) = Additive(fit.model), fit.stages
    if has_closed_form(training):
        pulls = stage.weights * stage.residuals / (1 - stage.leverage)
        subject.left_out = Additive(fit.model, stage.coefficients[:, None] - stage.inverse @ stage.matrix * pulls)
    return subject


def has_closed_form(training: Estimation) -> bool:
    model = training.study.model
    return training.form == "additive" and not (model.variance or model.interactions or training.study.selection)


def guide(training: Estimation, _parameters: Parameters, _seed: int) -> Subject:
    def starts(row: int) -> Floats:
        axes = (axis for axis in training.guide.axes if axis.feature == training.flats.features[row].name)
        return np.array([-np.inf, *(s for axis in axes if isinstance(axis, Classes) for s in axis.starts)], np.float64)

    def steps(answers: Floats, ranges: Ranges) -> dict[int, Floats]:
        count = answers.shape[1]
        return {row: np.tile(np.unique(starts(row).clip(*ends))[:, None], count) for row, ends in ranges.items()}

    return Subject(lambda answers, _: training.printed(answers), steps)


def inner_splits(flats: Flats, seed: int, count: int = INNER_FOLDS) -> list[tuple[Indices, Indices]]:
    return [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in flats.fold_masks(count, seed)]


class _Straight:
    """The design matrix with every number as a straight line, and its rows standardised for a penalty."""

    def __init__(self, flats: Flats) -> None:
        self.flats = replace(
            flats, features=tuple(replace(f, kind="linear") if f.is_number else f for f in flats.features)
        )
        self.spec = Spec(tuple(effect for effect in Spec.of(flats, "legal").effects if np.ptp(flats[effect[0]])))
        self.terms, self.matrix = design(self.flats, self.spec.effects)
        spreads = self.matrix[1:].std(axis=1)
        self.spreads = np.where(spreads > 0, spreads, 1)

    def fitted(self, estimator: Any) -> Subject:
        estimator.fit(self.matrix[1:].T / self.spreads, self.flats.rent, sample_weight=self.flats.weights)
        subject = Additive(
            Model(self.spec, self.terms, np.append(estimator.intercept_, estimator.coef_ / self.spreads))
        )
        subject.tuned = {"alpha": float(estimator.alpha_)} if hasattr(estimator, "alpha_") else {}
        return subject

    def ridged(self, alpha: float) -> Subject:
        weighted = self.matrix * self.flats.weights
        inverse = np.linalg.pinv(weighted @ self.matrix.T + np.diag(np.append(0, alpha * self.spreads**2)), 1e-13, True)
        solver = inverse @ weighted
        model = Model(self.spec, self.terms, solver @ self.flats.rent)
        kept = np.maximum(1 - np.einsum("ij,ij->j", solver, self.matrix), 1e-10)
        subject = Additive(model)
        pulls = (self.flats.rent - model.coefficients @ self.matrix) / kept
        subject.left_out = Additive(model, model.coefficients[:, None] - solver * pulls)
        return subject


def linear(training: Estimation, _parameters: Parameters, _seed: int) -> Subject:
    return _Straight(training.flats).ridged(0)


def ridge(training: Estimation, parameters: Parameters, _seed: int) -> Subject:
    from sklearn.linear_model import RidgeCV

    straight, tuned = _Straight(training.flats), {}
    if parameters["alpha"] == AUTO:
        tuned = straight.fitted(RidgeCV(np.logspace(-1, 4, 16))).tuned
    subject = straight.ridged(float((parameters | tuned)["alpha"]))
    subject.tuned = tuned
    return subject


def elastic_net(training: Estimation, parameters: Parameters, seed: int) -> Subject:
    from sklearn.linear_model import ElasticNet, ElasticNetCV

    share, flats = parameters.get("l1_ratio", 1.0), training.flats
    if parameters["alpha"] == AUTO:
        return _Straight(flats).fitted(ElasticNetCV(l1_ratio=share, alphas=15, cv=inner_splits(flats, seed)))
    return _Straight(flats).fitted(ElasticNet(parameters["alpha"], l1_ratio=share))


def huber(training: Estimation, parameters: Parameters, _seed: int) -> Subject:
    from sklearn.linear_model import HuberRegressor

    return _Straight(training.flats).fitted(HuberRegressor(**parameters))
