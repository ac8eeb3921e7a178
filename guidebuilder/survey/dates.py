"""Dates, as days since 1970, with the order of day and month decided for a whole column."""

import re
from datetime import date, timedelta
from functools import cache

import numpy as np
from babel.dates import get_month_names

from guidebuilder.arrays import Floats, Mask
from guidebuilder.expressions import EPOCH
from guidebuilder.survey.words import Fault, Words, matching

_SPREADSHEET_EPOCH = date(1899, 12, 30)
_TIME = re.compile(r",?[ t]\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|z|utc|uhr|[-+]\d\d:?\d\d)?$")
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = tuple(
    re.compile(form, re.ASCII)
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_YEAR}",
        r"(?P<month>\d\d?)[-/.](?P<year>\d{4})",
        rf"(?P<day>\d\d?)\.?[- ]?(?P<month>[a-zä]+)\.?[- ]?{_YEAR}",
        r"(?P<month>[a-zä]+)\.? (?:(?P<day>\d\d?),? )?(?P<year>\d{4})",
    )
)
_EITHER_ORDER = re.compile(rf"(\d\d?)[-/](\d\d?)[-/]{_YEAR}", re.ASCII)


def parse_dates(
    words: Words, answered: Mask, order: str | None, reference: date, setting: str
) -> tuple[Floats, list[Fault]]:
    both = np.full((2, len(words)), np.nan)
    for index, word in zip(np.flatnonzero(answered), words.codes.filter(answered).to_pylist(), strict=True):
        both[:, index] = _readings(_TIME.sub("", word[:60]), reference, words.spreadsheet_dates)
    readable = np.isfinite(both)
    faults = []
    if order is None:
        # The first of three short parts with hyphens may also be the year.
        advice = f"Write the year with four digits. If it is the last part, you can set {setting}.date_order instead."
        short = answered & matching(words.text, r"\d\d-\d\d-\d\d(?: .*)?")
        faults.append(Fault(short, "does not show which part is the year", advice))
        readable &= ~short
        day_first, month_first = (readable & ~readable[::-1]).any(axis=1)
        order = "month-first" if month_first and not day_first else "day-first"
        if not day_first and not month_first:
            advice = f'Set {setting}.date_order = "day-first" or "month-first".'
            faults.append(Fault(readable[0] & (both[0] != both[1]), "can be read as day/month or month/day", advice))
    days = both[int(order == "month-first")]
    faults.append(Fault(answered & np.isnan(days), "is not a date such as 31.05.2026 or 2026-05-31", ""))
    return days, faults


def _readings(text: str, reference: date, spreadsheet_dates: bool) -> tuple[float, float]:
    """The day if day comes before month, and if it comes after. Most spellings leave no choice."""
    day = np.nan
    if either := _EITHER_ORDER.fullmatch(text):
        first, second, year = either.groups()
        return _days(year, second, first, reference), _days(year, first, second, reference)
    if parts := next(filter(None, (form.fullmatch(text) for form in _FORMS)), None):
        day = _days(parts["year"], parts["month"], parts.groupdict().get("day") or "1", reference)
    elif spreadsheet_dates and re.fullmatch(r"[1-7][0-9]{4}(?:[.,][0-9]+)?", text):
        serial = _SPREADSHEET_EPOCH + timedelta(int(text[:5]))
        day = (serial - EPOCH).days if serial.year <= reference.year + 5 else np.nan
    return day, day


def _days(year: str, month: str, day: str, reference: date) -> float:
    full_year = int(year)
    if len(year) == 2:
        # The latest such year that is at most five years after the reference date.
        full_year = reference.year + 5 - (reference.year + 5 - full_year) % 100
    try:
        parsed = date(full_year, int(month) if month.isdigit() else _month_numbers()[month], int(day))
    except (KeyError, ValueError):
        return np.nan
    return (parsed - EPOCH).days if 1900 < full_year < 2200 else np.nan


@cache
def _month_numbers() -> dict[str, int]:
    names = {"mrz": 3, "mär": 3}  # what German spreadsheets write
    for locale in ("de", "en"):
        for number, name in get_month_names("wide", locale=locale).items():
            names |= {name.lower()[:length]: number for length in (3, 4, None)}
    return names
