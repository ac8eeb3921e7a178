"""Fitting and predicting, by scikit-learn's conventions."""

from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import Any, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from guidebuilder.arrays import Floats
from guidebuilder.errors import GuidebuilderError, listing, refuse
from guidebuilder.estimator.inputs import (
    Levels,
    absent,
    answers_of,
    as_frame,
    cluster_numbers,
    column_names,
    one_per_row,
)
from guidebuilder.estimator.summary import Summary
from guidebuilder.model.fit import Spec, fit_model
from guidebuilder.model.flats import Feature, Flats
from guidebuilder.model.inference import Errors

_BLAS = ThreadpoolController().select(user_api="blas")
_WORTH_THREADS = 100_000  # with fewer flats, waking a thread costs more than it saves


class AdditiveRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A curve for each of `splines`, an amount per level of `categories`, a slope for every other column.

    Columns are named as in the frame, or by position for an array. A category's reference is its first
    level in sorted order, or in the order of a pandas Categorical. After `fit`, `coefficients_` maps names
    such as "bath" and "location=2" to estimate, std_error, df, p_value, lower and upper; `edf_` holds each
    curve's effective degrees of freedom and `loo_rmse_` the leave-one-out error.
    """

    def __init__(
        self,
        splines: Sequence[str | int] = (),
        categories: Sequence[str | int] = (),
        knots: int = 10,
        errors: Errors = "robust",
    ) -> None:
        self.splines = splines
        self.categories = categories
        self.knots = knots
        self.errors = errors

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, clusters: ArrayLike | None = None
    ) -> Self:
        """`sample_weight` holds sampling weights: their scale does not matter, and 2 is not the same as two rows.

        `clusters` gives each row's landlord or building, for errors that allow for likeness within them.
        """
        frame = as_frame(X, fewest=2)
        names = column_names(frame)
        self._check_settings(names, clustered=clusters is not None)
        flats, levels = self._flats(frame, names, y, sample_weight, clusters)
        with _BLAS.limit(limits=1 if len(flats) < _WORTH_THREADS else None):
            fit = fit_model(flats, Spec.of(flats, "legal"))
            self._summary = summary = Summary(fit, self.errors)
        self._names, self.n_features_in_, self.levels_, self.model_ = names, len(names), levels, fit.model
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.coefficients_: dict[str, dict[str, float]] = summary.estimates
        self.edf_: dict[str, float] = summary.edf
        self.loo_rmse_: float = summary.loo_rmse
        return self

    def predict(self, X: Any) -> Floats:
        """The model's rent. Unlike a guide, it continues its curves in a straight line beyond the data.

        A frame's columns are found by name, if those in `fit` had names.
        """
        check_is_fitted(self)
        frame = as_frame(X)
        if isinstance(X, pd.DataFrame) and self._names != list(range(self.n_features_in_)):
            refuse(absent(self._names, column_names(frame)))
            frame = frame[self._names]
        elif frame.shape[1] != self.n_features_in_:
            raise GuidebuilderError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        answers, _ = answers_of(frame.set_axis(self._names, axis=1), self._names, self.levels_, self.levels_)
        return self.model_.predict(answers)

    def summary(self) -> Summary:
        """Amounts and curves with their tests. It prints as text, and a notebook shows it as tables."""
        check_is_fitted(self)
        return self._summary

    def _check_settings(self, names: list[Any], clustered: bool) -> None:
        for setting, given in (("splines", self.splines), ("categories", self.categories)):
            if np.ndim(given) != 1:
                raise GuidebuilderError(f"{setting} must be a list of columns, such as [{given!r}].")
        problems = absent([*self.splines, *self.categories], names)
        if both := set(self.splines) & set(self.categories):
            problems.append(f"{listing(both)} cannot be both a spline and a category.")
        if not isinstance(self.knots, Integral) or self.knots < 3:
            problems.append("knots must be a whole number, and at least 3.")
        if self.errors not in get_args(Errors):
            problems.append('errors must be "robust" or "classical".')
        if clustered and self.errors == "classical":
            problems.append('Classical errors ignore clusters. Leave them out, or use errors="robust".')
        refuse(problems)

    def _flats(
        self, frame: pd.DataFrame, names: list[Any], y: Any, sample_weight: Any, clusters: Any
    ) -> tuple[Flats, Levels]:
        count = len(frame)
        rent = one_per_row(y, "y", count)
        weights = np.ones(count) if sample_weight is None else one_per_row(sample_weight, "sample_weight", count)
        if not weights.any() or weights.min() < 0:
            raise GuidebuilderError("sample_weight must not be negative, and not all zero.")
        cluster = None if clusters is None else cluster_numbers(clusters, count)
        if not (counted := weights > 0).all():
            frame, rent, weights = frame[counted], rent[counted], weights[counted]
            cluster = None if cluster is None else pd.factorize(cluster[counted])[0]
        if cluster is not None and not cluster.any():
            raise GuidebuilderError("All rows are in one cluster, which leaves nothing to estimate errors from.")
        answers, levels = answers_of(frame, names, self.categories, {})
        features = tuple(self._feature(name, levels) for name in names)
        return Flats(features, answers, rent, weights, cluster=cluster), levels

    def _feature(self, name: Hashable, levels: Levels) -> Feature:
        if name in levels:
            return Feature(str(name), "category", tuple(map(str, levels[name])))
        return Feature(str(name), "spline" if name in self.splines else "linear", knots=self.knots)
