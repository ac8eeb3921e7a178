"""Whether the printed guide is right for each group of flats, and not only on average."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from guidebuilder import law
from guidebuilder.arrays import Floats, Indices, Mask
from guidebuilder.guide.labels import position_label
from guidebuilder.records import Figure, Record
from guidebuilder.tabulate.classes import positions
from guidebuilder.tabulate.estimation import Estimation
from guidebuilder.tabulate.printed import printed_rents

_CLASSES = 5


@dataclass(frozen=True)
class Group:
    feature: str
    label: str
    members: Mask


class Bias(Record):
    """Observed minus printed rent. `significant` allows for the number of groups, by Holm's method."""

    feature: str
    label: str
    count: int
    bias: Figure
    lower: Figure | None
    upper: Figure | None
    significant: bool


def groups(estimation: Estimation) -> Iterator[Group]:
    """By area, age and location, and by every flag or category that the guide does not price."""
    study, layout, flats = estimation.study, estimation.layout, estimation.flats
    located = [name for name, feature in study.features.items() if feature.legal == "location"]
    unpriced = [name for name in estimation.guide.unpriced if layout.questions[name].choices]
    categories = [name for name, feature in study.features.items() if feature.levels]
    for name in dict.fromkeys([*estimation.proposed.base, *(located or categories), *unpriced]):
        axis, question = layout.groups(name, _CLASSES), layout.questions[name]
        member = positions(axis, flats[name])
        for position in range(question.kind == "flag", len(axis)):
            yield Group(name, position_label(question, axis, position), member == position)


def biases(estimation: Estimation) -> tuple[Bias, ...]:
    from statsmodels.stats.multitest import multipletests

    flats, guide, level = estimation.flats, estimation.guide, estimation.study.model.significance
    deviations = flats.rent - printed_rents(guide.tables, guide.unit, flats)
    found = [(group, np.flatnonzero(group.members & ~np.isnan(deviations))) for group in groups(estimation)]
    found = [(group, rows) for group, rows in found if len(rows) >= law.MIN_PUBLIC_FLATS]
    figures = [_mean(deviations[rows], flats.weights[rows], flats.units[rows], level) for _, rows in found]
    significant = multipletests([p_value for _, _, p_value in figures], level, "holm")[0]
    return tuple(
        Bias(
            feature=group.feature,
            label=group.label,
            count=len(rows),
            bias=round(mean, 9),
            lower=None if margin is None else mean - margin,
            upper=None if margin is None else mean + margin,
            significant=verdict,
        )
        for (group, rows), (mean, margin, _), verdict in zip(found, figures, significant, strict=True)
    )


def _mean(values: Floats, weights: Floats, units: Indices, level: float) -> tuple[float, float | None, float]:
    """A weighted mean, half its confidence interval and its p-value, by leaving out one unit at a time."""
    mean = float(np.average(values, weights=weights))
    shares, sums = (np.bincount(units, part / weights.sum()) for part in (weights, weights * (values - mean)))
    if shares.max() > 1 - 1e-9:
        return mean, None, 1.0
    error, degrees = float(np.linalg.norm(sums / (1 - shares))), max(1 / float(shares @ shares) - 1, 1)
    return mean, error * stdtrit(degrees, 1 - level / 2), 2 * stdtr(degrees, -abs(mean) / max(error, 1e-12))
