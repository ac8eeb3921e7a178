"""From the values that a flat has in a guide's tables to its rent and span. It knows no answers and no words."""

from collections.abc import Iterator, Sequence
from decimal import Context, Decimal, localcontext
from itertools import groupby
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from guidebuilder.guide.forms import Unit, applied
from guidebuilder.guide.rounding import rounded
from guidebuilder.guide.tables import Table

if TYPE_CHECKING:
    from guidebuilder.guide.format import Guide

EXACT = Context(prec=5000)  # enough digits for the product of all the factors that a guide may have


class Line(NamedTuple):
    """A line without a `table` applies the sum of those before it, which have no `change` of their own."""

    table: Table | None
    amount: Decimal
    unit: Unit
    of: Decimal | None
    change: Decimal | None
    carried: Decimal


class Reckoning(NamedTuple):
    """`middle` is the rent that `lines` lead to and that `placement` starts from."""

    lines: list[Line]
    middle: Decimal
    lower: Line
    upper: Line
    placement: list[Line]
    rent: Decimal

    @property
    def usable(self) -> bool:
        return min(self.lines[0].amount, self.middle, self.lower.carried) > 0


def reckon(guide: "Guide", values: Sequence[Decimal]) -> Reckoning:
    """`values` has one value from each of `guide.all_tables`."""
    count, cents = len(guide.surcharges), guide.rounding.cents
    surcharges, shares = values[1 : count + 1], values[count + 1 : -2]

    def end(table: Table, value: Decimal) -> Line:
        if table.unit == "rent" and not guide.span.fixed:
            reached = cents(list(sum_lines(guide, value, surcharges))[-1].carried)
        else:
            reached = cents(applied(table.unit, value, middle, middle))
        return Line(table, value, table.unit, middle if table.unit == "percent" else None, reached - middle, reached)

    with localcontext(EXACT):
        lines = list(sum_lines(guide, values[0], surcharges))
        rent = middle = cents(lines[-1].carried)
        lower, upper = end(guide.span.lower, values[-2]), end(guide.span.upper, values[-1])
        placement = [Line(*pair, "percent", None, None, middle) for pair in zip(guide.placement, shares, strict=True)]
        if placement:
            share = sum(shares, Decimal())
            distance = middle - lower.carried if share < 0 else upper.carried - middle
            rent += cents(distance * share / 100)
            placement.append(Line(None, share, "percent", distance, rent - middle, rent))
        return Reckoning(lines, middle, lower, upper, placement, rent)


def sum_lines(guide: "Guide", base: Decimal, surcharges: Sequence[Decimal]) -> Iterator[Line]:
    rounding, rent = guide.rounding, base
    yield Line(guide.base, base, "rent", None, base, base)
    for unit, neighbours in groupby(zip(guide.surcharges, surcharges, strict=True), lambda pair: pair[0].unit):
        of = base if guide.percent_of == "base" else rent
        entries: list[tuple[Table | None, Decimal]] = list(neighbours)
        if rounding.at == "sum" and unit != "euro":
            yield from (Line(table, value, unit, None, None, rent) for table, value in entries)
            total = Decimal((sum if unit == "percent" else prod)([value for _, value in entries]))
            if unit == "factor" and rounding.factor_decimals:
                total = rounded(total, rounding.factor_decimals, rounding.mode)
            entries = [(None, total)]
        for table, value in entries:
            reached = applied(unit, value, rent, of)
            if rounding.at != "end":
                # A form has a box for a surcharge's amount, but for a factor's result.
                reached = rounding.cents(reached) if unit == "factor" else rent + rounding.cents(reached - rent)
            yield Line(table, value, unit, of if unit == "percent" else None, reached - rent, reached)
            rent = reached
