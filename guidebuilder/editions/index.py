"""Whether two values of the consumer price index can carry a guide from one reference date to the next."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal

from guidebuilder.editions.settings import IndexSettings

# Ours. The limits on the change catch a slipped digit, and most values that were read from different series.
MOST_MONTHS_EARLIER = 3
MOST_FALL, MOST_RISE_A_YEAR = Decimal("0.02"), Decimal("0.12")
# The Federal Statistical Office has published only the series 2020 = 100, or a later one, since this month.
_REBASED = date(2023, 1, 1), 2020
_ONE_SERIES = "Take both values from the Federal Statistical Office's current series, which also covers earlier months."


def months_between(first: date, last: date) -> int:
    return 12 * (last.year - first.year) + last.month - first.month


def index_problems(index: IndexSettings, survey_date: date, reference_date: date) -> Iterator[str]:
    old, new = index.old, index.new
    months, earlier = months_between(old.month, new.month), months_between(old.month, survey_date)
    if not 0 <= earlier <= MOST_MONTHS_EARLIER:
        yield (
            f"index.old is for {old.month:%Y-%m}, but the guide's reference date is {survey_date}. Give the index of "
            f"that month, or of one at most {MOST_MONTHS_EARLIER} months before it."
        )
    if months != (between := months_between(survey_date, reference_date)):
        yield (
            f"the index values are {months} months apart, but the reference dates {survey_date} and {reference_date} "
            f"are {between}. Correct a month, or reference_date."
        )
    change = new.value / old.value - 1
    if old.base != new.base:
        yield f"the index values are on different bases, {old.base} = 100 and {new.base} = 100. {_ONE_SERIES}"
    elif new.month >= _REBASED[0] and new.base < _REBASED[1]:
        yield f"the series {new.base} = 100 ended before {new.month:%Y-%m}. {_ONE_SERIES}"
    elif new.base > new.month.year:
        yield f"no series has the base {new.base} = 100 in {new.month:%Y-%m}. Correct the base."
    elif months > 0 and not -MOST_FALL <= change <= MOST_RISE_A_YEAR * max(months, 12) / 12:
        yield (
            f"from {old.value} to {new.value} is {change:+.1%} in {months} months, which is not plausible. "
            f"Check the digits, and that the values are not swapped or on different bases. {_ONE_SERIES}"
        )
