"""The guide's model as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from guidebuilder.arrays import Floats, Indices, Mask
from guidebuilder.errors import GuidebuilderError, listing, quoted, refuse, suggestion
from guidebuilder.model.fit import Spec, fit_model
from guidebuilder.model.flats import Feature, Flats
from guidebuilder.model.inference import Errors, Inference

_THREADS = ThreadpoolController()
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

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, clusters: Any = None) -> Self:
        """`clusters` gives each row's landlord or building, for errors that allow for likeness within them."""
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
        columns = _columns(frame)
        self._check_settings(columns)
        rent = _numbers(y, "y")
        weights = np.ones(len(frame)) if sample_weight is None else _numbers(sample_weight, "sample_weight")
        if rent.shape != (len(frame),) or weights.shape != rent.shape:
            raise GuidebuilderError("y and sample_weight need one number for each row of X.")
        if not weights.any() or weights.min() < 0:
            raise GuidebuilderError("sample_weight must not be negative, and not all zero.")
        counted = weights > 0
        cluster = None if clusters is None else _clusters(clusters, counted)
        if not counted.all():
            columns, rent, weights = _columns(frame[counted]), rent[counted], weights[counted]

        self.feature_names_in_ = np.array(list(columns), dtype=object)
        self.n_features_in_ = frame.shape[1]
        self.levels_ = {name: pd.factorize(columns[name], sort=True)[1].tolist() for name in self.categories}
        features = tuple(map(self._feature, self.feature_names_in_))
        flats = Flats(features, self._answers(columns), rent, weights, cluster=cluster)
        with _THREADS.limit(limits=1 if len(flats) < _WORTH_THREADS else None, user_api="blas"):
            fit = fit_model(flats, Spec.of(flats, "legal"))
            estimates = Inference(fit, self.errors).estimates()
        self.model_ = fit.model
        self.coefficients_ = {name: vars(value) for name, value in estimates.items()}
        curves = (term for term in fit.model.terms if term.spline)
        self.edf_ = {term.feature.name: float(fit.edf[term.rows].sum()) for term in curves}
        self.loo_rmse_ = fit.loo_rmse
        return self

    def predict(self, X: Any) -> Floats:
        """The model's rent. Unlike a guide, it continues its curves in a straight line beyond the data."""
        check_is_fitted(self)
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=self.feature_names_in_)
        return self.model_.predict(self._answers(_columns(frame)))

    def _check_settings(self, columns: dict[str | int, Any]) -> None:
        problems = _absent([*self.splines, *self.categories], columns)
        if both := set(self.splines) & set(self.categories):
            problems.append(f"{listing(both)} cannot be both a spline and a category.")
        if self.knots < 3:
            problems.append("knots must be at least 3.")
        if self.errors not in ("robust", "classical"):
            problems.append('errors must be "robust" or "classical".')
        refuse(problems)

    def _feature(self, name: str | int) -> Feature:
        if name in self.levels_:
            return Feature(str(name), "category", tuple(map(str, self.levels_[name])))
        return Feature(str(name), "spline" if name in self.splines else "linear", knots=self.knots)

    def _answers(self, columns: dict[str | int, Any]) -> Floats:
        refuse(_absent(list(self.feature_names_in_), columns))
        rows = []
        for name in self.feature_names_in_:
            if name not in self.levels_:
                rows.append(_numbers(columns[name], f"Column {quoted(name)}"))
                continue
            which, distinct = pd.factorize(columns[name], use_na_sentinel=False)
            position = {level: index for index, level in enumerate(self.levels_[name])}
            if unknown := [level for level in distinct if level not in position]:
                raise GuidebuilderError(f"Column {quoted(name)} has no level {listing(unknown, last='or')}.")
            rows.append(np.array([position[level] for level in distinct], dtype=np.float64)[which])
        return np.array(rows)


def _columns(frame: pd.DataFrame) -> dict[str | int, Any]:
    columns: dict[Any, Any] = {name: column.values for name, column in frame.items()}
    if len(columns) < frame.shape[1]:
        raise GuidebuilderError("The columns of X need distinct names.")
    return columns


def _clusters(keys: Any, counted: Mask) -> Indices:
    if len(keys) != len(counted) or pd.isna(np.asarray(keys)).any():
        raise GuidebuilderError("clusters needs a value for each row of X.")
    return pd.factorize(np.asarray(keys)[counted])[0]


def _absent(names: Sequence[str | int], columns: dict[str | int, Any]) -> list[str]:
    return [
        f"X has no column {quoted(name)}. {suggestion(str(name), map(str, columns))}"
        for name in names
        if name not in columns
    ]


def _numbers(values: Any, what: str) -> Floats:
    try:
        numbers = np.asarray(values.to_numpy() if isinstance(values, pd.Series) else values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise GuidebuilderError(f"{what} must hold numbers. Name text columns in `categories`.") from error
    if not np.isfinite(numbers).all():
        raise GuidebuilderError(f"{what} holds NaN or infinity.")
    return numbers
