"""How close predictions are to the observed rents. All means use the sampling weights."""

from collections.abc import Mapping

import numpy as np

from guidebuilder.arrays import Floats
from guidebuilder.challengers.scores import Accuracy, Difference
from guidebuilder.model.flats import Flats, root_mean_square
from guidebuilder.model.means import Mean, weighted_median

_HIGHER_IS_BETTER = ("r2", "explained_variance")


def accuracy(flats: Flats, predictions: Floats) -> Accuracy:
    def mean(values: Floats) -> float:
        return float(np.average(values, weights=flats.weights))

    errors, spread = flats.rent - predictions, mean(np.square(flats.rent - mean(flats.rent)))
    squared = mean(np.square(errors))
    return Accuracy(
        standard_risk=squared**0.5,
        r2=1 - squared / spread,
        explained_variance=1 - (squared - mean(errors) ** 2) / spread,
        mae=mean(np.abs(errors)),
        mse=squared,
        msle=mean(np.square(np.log1p(flats.rent) - np.log1p(np.maximum(predictions, 0)))),
        median_absolute_error=weighted_median(np.abs(errors), flats.weights),
    )


def ranks(name: str, scores: Mapping[str, Accuracy]) -> dict[str, int]:
    """1 is best. Models that agree to six decimals share a rank."""

    def loss(score: Accuracy, metric: str) -> float:
        return round(float(getattr(score, metric)) * (-1 if metric in _HIGHER_IS_BETTER else 1), 6)

    return {
        metric: 1 + sum(loss(other, metric) < loss(scores[name], metric) for other in scores.values())
        for metric in Accuracy.model_fields
    }


def difference(flats: Flats, predictions: Floats, reference: Floats, significance: float) -> Difference:
    """Paired by flat, allowing for clusters. The interval for squared errors is carried over to their root."""
    risk = root_mean_square(flats.rent - reference, flats.weights)
    excess = Mean.of(
        np.square(flats.rent - predictions) - np.square(flats.rent - reference), flats.weights, flats.units
    )
    estimate, lower, upper = (
        None if value is None else round(max(risk**2 + value, 0) ** 0.5 - risk, 9)
        for value in (excess.value, *excess.interval(significance))
    )
    return Difference(estimate=estimate or 0.0, lower=lower, upper=upper)
