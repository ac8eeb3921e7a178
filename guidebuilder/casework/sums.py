"""The guide's arithmetic for many flats. With twenty answers each flat is distinct, but few sums are."""

from collections.abc import Callable, Sequence
from decimal import Decimal, localcontext
from functools import partial, reduce
from itertools import groupby
from operator import add, mul
from typing import Any

from guidebuilder.casework.coded import Coded
from guidebuilder.guide import Guide
from guidebuilder.guide.arithmetic import reckon, sum_lines

_DIGITS_PER_TABLE = 20  # a value has 18 at most, so nothing is lost; rounding slows down with more


def rents_and_spans(guide: Guide, values: Sequence[Coded]) -> Coded:
    """From a column for each of `guide.all_tables` to each flat's rent, lower and upper value, or None if unusable."""
    with localcontext(prec=_DIGITS_PER_TABLE * len(values)):
        short, base, surcharges = _shortened(guide, values)
        shares = values[len(guide.tables) : -2]
        rest = [column.merged() for column in (*([_total(add, shares)] if shares else []), *values[-2:])]
        if guide.span.unit != "rent" or guide.span.fixed:
            # The span and the placement then hang on the rounded rent alone, of which there are few.
            base, surcharges = Coded.join(partial(_middle, short), base, *surcharges).merged(), []
            short = short.model_copy(update={"surcharges": ()})
        return Coded.join(partial(_rent_and_span, short), base, *surcharges, *rest)


def _shortened(guide: Guide, values: Sequence[Coded]) -> tuple[Guide, Coded, list[Coded]]:
    """The guide with neighbouring tables as one wherever it does not round between them, and their values."""
    tables, columns = [], []
    for unit, run in groupby(zip(guide.surcharges, values[1:], strict=False), lambda pair: pair[0].unit):
        neighbours = list(run)
        if unit == "euro" or guide.rounding.at != "step":
            neighbours = [(neighbours[0][0], _total(mul if unit == "factor" else add, [v for _, v in neighbours]))]
        tables += [table for table, _ in neighbours]
        columns += [column.merged() for _, column in neighbours]
    short = guide.model_copy(update={"surcharges": tuple(tables), "placement": guide.placement[:1]})
    return short, values[0].merged(), columns


def _total(operation: Callable[[Any, Any], Any], columns: Sequence[Coded]) -> Coded:
    return reduce(lambda total, column: Coded.join(operation, total, column).merged(), columns)


def _middle(guide: Guide, base: Decimal, *surcharges: Decimal) -> Decimal:
    """A base rent of zero or less stays, so that it is still refused."""
    *_, last = sum_lines(guide, base, surcharges)
    return guide.rounding.cents(last.carried) if base > 0 else base


def _rent_and_span(guide: Guide, *values: Decimal) -> tuple[Decimal, Decimal, Decimal] | None:
    sums = reckon(guide, values)
    return (sums.rent, sums.lower.carried, sums.upper.carried) if sums.usable else None
