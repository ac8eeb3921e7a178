"""Whether the printed guide is right for each group of flats, and not only on average."""

import numpy as np

from guidebuilder import law
from guidebuilder.model.means import Mean
from guidebuilder.records import Figure, Record
from guidebuilder.tabulate.estimation import Estimation
from guidebuilder.tabulate.groups import groups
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


def biases(estimation: Estimation) -> tuple[Bias, ...]:
    from statsmodels.stats.multitest import multipletests

    flats, guide, level = estimation.flats, estimation.guide, estimation.study.model.significance
    deviations = flats.rent - printed_rents(guide.tables, guide.unit, flats)
    found = [(group, np.flatnonzero(group.members & ~np.isnan(deviations))) for group in groups(estimation)]
    found = [(group, rows) for group, rows in found if len(rows) >= law.MIN_PUBLIC_FLATS]
    means = [Mean.of(deviations[rows], flats.weights[rows], flats.units[rows]) for _, rows in found]
    significant = multipletests([mean.p_value for mean in means], level, "holm")[0]
    return tuple(
        Bias(
            feature=group.feature,
            label=group.label,
            count=len(rows),
            bias=round(mean.value, 9),
            lower=mean.interval(level)[0],
            upper=mean.interval(level)[1],
            significant=verdict,
        )
        for (group, rows), mean, verdict in zip(found, means, significant, strict=True)
    )
