"""Legal numbers with their provisions, and the conventions of ours that stand beside them."""

from calendar import monthrange
from datetime import date, timedelta
from fractions import Fraction
from math import ceil
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Rule(NamedTuple, Generic[T]):
    value: T
    source: str


LOOKBACK_YEARS = Rule(6, "§ 558 Abs. 2 Satz 1 BGB")
CELL_FLATS = Rule(30, "§ 11 Abs. 2 MsV")
SPAN_TRIM = Rule((Fraction(1, 8), Fraction(1, 6)), "§ 16 Abs. 3 MsV")
SAMPLE_FLATS = Rule((500, 3000), "§ 11 Abs. 1, 3, 4 MsV")
SAMPLE_SHARE = Rule(Fraction(1, 100), "§ 11 Abs. 3 MsV")
COMPULSORY_ABOVE = Rule(50_000, "§ 558c Abs. 4 BGB")
PUBLICATION_MONTHS = Rule(9, "§ 21 Abs. 2 MsV")
UPDATE_MONTHS = Rule(24, "§ 558d Abs. 2 Satz 1 BGB")
REBUILD_MONTHS = Rule(48, "§ 558d Abs. 2 Satz 3 BGB")

UNCHANGED_MONTHS = Rule(15, "§ 558 Abs. 1 Satz 1 BGB")
DEMAND_MONTHS = Rule(12, "§ 558 Abs. 1 Satz 2 BGB")
CAP_MONTHS = Rule(36, "§ 558 Abs. 3 BGB")
EFFECTIVE_MONTH = Rule(3, "§ 558b Abs. 1 BGB")
BRAKE_PERCENT = Rule(10, "§ 556d Abs. 1 BGB")
BRAKE_ENDS = Rule(date(2029, 12, 31), "§ 556d Abs. 2 Satz 4 BGB")
PREVIOUS_RENT_MONTHS = Rule(12, "§ 556e Abs. 1 BGB")
MODERNISATION_MONTHS = Rule(36, "§ 556e Abs. 2 BGB")
MODERNISATION_EUROS = Rule(3, "§ 559 Abs. 3a Satz 1 BGB")
NEW_BUILDING_AFTER = Rule(date(2014, 10, 1), "§ 556f Satz 1 BGB")

RECOGNITION = "§ 558d Abs. 1 BGB"
PRICE_BOUND = "§ 558 Abs. 2 Satz 2 BGB"
CLEANING = "§ 10 Abs. 1 MsV"
OUTLIERS = "§ 12 Abs. 2 MsV"

# Ours, not the law's: nothing that is published rests on fewer flats.
MIN_PUBLIC_FLATS = 5


def months_after(day: date, months: int) -> date:
    """The day with the same number, or else the month's last (§ 188 Abs. 2, 3 BGB)."""
    year, month = divmod(12 * day.year + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def first_day_after(start: date, months: int) -> date:
    """The first day past a period that begins with the whole day `start` (§ 187 Abs. 2, § 188 Abs. 2, 3 BGB)."""
    day = months_after(start, months)
    return day + timedelta(day.day != start.day)


def lookback_start(reference_date: date) -> date:
    """The earliest day on which a rent that counts may have been agreed or changed."""
    return months_after(reference_date, -12 * LOOKBACK_YEARS.value)


def required_flats(dwellings: int | None) -> tuple[int, int]:
    """The least and the most that a regression may need. They are the same once the dwellings are known."""
    least, most = SAMPLE_FLATS.value
    if dwellings is None:
        return least, most
    required = min(most, max(least, ceil(dwellings * SAMPLE_SHARE.value)))
    return required, required
