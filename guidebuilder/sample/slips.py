"""Values so far out that a slip of the keyboard is the likely cause. They stop the run and remove nothing.

The limits are ours, and docs/methods.md lists them.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from guidebuilder.arrays import Floats, Mask
from guidebuilder.study import Study

AREAS = (8, 400)
RENT_RATIOS = (1 / 30, 5)
MEDIAN_RENTS = (1, 60)
WEIGHT_RATIO = 50
GAP_IN_RANGES = 5
GAP_IN_YEARS = 150


@dataclass(frozen=True)
class Slip:
    name: str
    values: Floats
    suspect: Mask
    why: str


def _recent_years(answers: Floats) -> Floats:
    return answers[(answers >= 1800) & (answers <= 2100)]


def is_year(answers: Floats) -> bool:
    """Whether a feature holds calendar years, among codes and slips, or amounts that spread beyond that range."""
    nearby = ((answers > 1000) & (answers < 1500)) | ((answers > 2100) & (answers < 3000))
    return bool(len(_recent_years(answers)) > 0.3 * len(answers) and nearby.mean() < 0.05)


def value_slips(study: Study, numbers: dict[str, Floats]) -> Iterator[Slip]:
    """`numbers` has the area, the number features and the weight column, with NaN where there is none."""
    for name, values in numbers.items():
        known = values[~np.isnan(values)]
        if not len(known):
            continue
        if name == study.survey.area:
            why = f"is outside {AREAS[0]} to {AREAS[1]} m²"
            yield Slip(name, values, (values < AREAS[0]) | (values > AREAS[1]), why)
        elif name == study.weights.column:
            why = f"is more than {WEIGHT_RATIO} times the median weight"
            yield Slip(name, values, values > WEIGHT_RATIO * np.median(known), why)
        else:
            low, high = _before_gaps(known)
            apart = (values < low) | (values > high)
            yield Slip(name, values, apart, "is far from all other answers")
            if is_year(known):
                future = values >= study.guide.reference_date.year + 1
                yield Slip(name, values, future & ~apart, "is after the reference date")


def _before_gaps(known: Floats) -> tuple[float, float]:
    """How far the answers reach from their middle before a gap that is wide beside all that came before it."""
    distinct, dated = np.unique(known), is_year(known)
    low, middle, high = np.quantile(_recent_years(known) if dated else known, [0.3, 0.5, 0.7], method="nearest")
    nearest = np.sort(np.abs(distinct - middle))[:3].max()  # where most flats give one answer
    reach = np.maximum(np.maximum(distinct[:-1] - low, high - distinct[1:]), nearest)
    gaps = np.flatnonzero(np.diff(distinct) > (GAP_IN_YEARS if dated else GAP_IN_RANGES * reach))
    below, above = gaps[distinct[gaps] < middle], gaps[distinct[gaps] >= middle]
    return distinct[below[-1] + 1] if len(below) else -np.inf, distinct[above[0]] if len(above) else np.inf


def rent_slips(study: Study, rent: Floats, expected: Floats | float) -> Slip:
    low, high = RENT_RATIOS
    why = f"€/m² is more than {high} times the usual rent, or less than 1/{1 / low:.0f} of it"
    return Slip(study.survey.rent_column, rent, (rent > high * expected) | (rent < low * expected), why)


def misread_rents(study: Study, median: float) -> Iterator[str]:
    if not MEDIAN_RENTS[0] <= median <= MEDIAN_RENTS[1]:
        yield (
            f"The median rent comes out as {median:,.2f} €/m², which cannot be right. survey.rent must name "
            "the monthly rent in euros, survey.rent_per_m2 the rent per m², and survey.area the area in m²."
        )
