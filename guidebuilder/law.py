"""Legal numbers with their provisions, and the conventions of ours that stand beside them."""

from datetime import date
from fractions import Fraction
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Rule(NamedTuple, Generic[T]):
    value: T
    source: str


LOOKBACK_YEARS = Rule(6, "§ 558 Abs. 2 Satz 1 BGB")
CELL_FLATS = Rule(30, "§ 11 Abs. 2 MsV")
SPAN_TRIM = Rule((Fraction(1, 8), Fraction(1, 6)), "§ 16 Abs. 3 MsV")

PRICE_BOUND = "§ 558 Abs. 2 Satz 2 BGB"
CLEANING = "§ 10 Abs. 1 MsV"
OUTLIERS = "§ 12 Abs. 2 MsV"

# Ours, not the law's: nothing that is published rests on fewer flats.
MIN_PUBLIC_FLATS = 5


def lookback_start(reference_date: date) -> date:
    """The earliest day on which a rent that counts may have been agreed or changed."""
    year = reference_date.year - LOOKBACK_YEARS.value
    # Six years before a leap year is never one.
    leap_day = (reference_date.month, reference_date.day) == (2, 29)
    return reference_date.replace(year=year, day=28 if leap_day else reference_date.day)
