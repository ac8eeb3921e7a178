"""The days that § 193 BGB passes over: Saturdays, Sundays and public holidays, which each state sets for itself."""

from calendar import SATURDAY, WEDNESDAY
from datetime import date, timedelta

from dateutil.easter import easter  # type: ignore[import-untyped]

# Days of the year as (month, day), and days after Easter Sunday.
_EVERYWHERE = ((1, 1), (5, 1), (10, 3), (12, 25), (12, 26)), (-2, 1, 39, 50)
_SOMEWHERE = ((1, 6), (3, 8), (8, 8), (8, 15), (9, 20), (10, 31), (11, 1)), (60,)


def working_day(day: date, *, local_holidays: bool) -> date:
    """This day or the next one that counts. `local_holidays` are those that only some states or towns have."""
    while day.weekday() >= SATURDAY or _among(day, *_EVERYWHERE) or (local_holidays and _is_local_holiday(day)):
        day += timedelta(1)
    return day


def _is_local_holiday(day: date) -> bool:
    day_of_repentance = day.month == 11 and 16 <= day.day <= 22 and day.weekday() == WEDNESDAY
    return day_of_repentance or _among(day, *_SOMEWHERE)


def _among(day: date, fixed: tuple[tuple[int, int], ...], after_easter: tuple[int, ...]) -> bool:
    return (day.month, day.day) in fixed or (day - easter(day.year)).days in after_easter
