"""Whether the printed guide is right for each group of flats, and not only on average."""

import numpy as np

from guidebuilder.model.means import Mean
from guidebuilder.records import Figure, Record
from guidebuilder.sample.summary import public_decimals
from guidebuilder.tabulate.estimation import Estimation
from guidebuilder.tabulate.groups import groups, reportable
from guidebuilder.tabulate.printed import printed_rents


class Bias(Record):
    """Observed minus printed rent. `significant` allows for the number of groups, by Holm's method."""

    feature: str
    label: str
    count: int
    bias: Figure
    lower: Figure | None
    upper: Figure | None
    significant: bool

    @property
    def size(self) -> float:
        return abs(self.bias)


def biases(estimation: Estimation) -> tuple[Bias, ...]:
    flats, guide, level = estimation.flats, estimation.guide, estimation.study.model.significance
    deviations = flats.rent - printed_rents(guide.tables, guide.unit, flats)
    priced = ~np.isnan(deviations)
    found, decimals = list(reportable(groups(estimation), priced)), public_decimals(priced)
    means = [Mean.of(deviations[g.members], flats.weights[g.members], flats.units[g.members]) for g in found]
    significant = significant_by_holm([mean.p_value for mean in means], level)
    ends = ([end and round(end, decimals) for end in mean.interval(level)] for mean in means)
    return tuple(
        Bias(
            feature=group.feature,
            label=group.label,
            count=group.members.sum(),
            bias=round(round(mean.value, 9), decimals),
            lower=lower,
            upper=upper,
            significant=verdict,
        )
        for group, mean, (lower, upper), verdict in zip(found, means, ends, significant, strict=True)
    )


def significant_by_holm(p_values: list[float], level: float) -> list[bool]:
    from statsmodels.stats.multitest import multipletests

    return list(multipletests(p_values, level, "holm")[0]) if p_values else []
