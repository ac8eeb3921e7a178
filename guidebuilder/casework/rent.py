"""One version of the facts, priced: the guide's rent and the expert's placement, or why the guide has no value."""

from collections.abc import Iterable, Iterator
from decimal import Decimal, localcontext
from typing import Literal, NamedTuple

from guidebuilder.casework.case import Placement
from guidebuilder.casework.facts import Answers
from guidebuilder.guide import Guide, Table
from guidebuilder.guide.answers import looked_up
from guidebuilder.guide.arithmetic import EXACT, reckon
from guidebuilder.guide.pricing import Cite
from guidebuilder.records import Record


class Rent(NamedTuple):
    """All in €/m² but `monthly`. `wanted` is where the placement leads, and `placed` stops at the span's end."""

    by_guide: Decimal
    lower: Decimal
    upper: Decimal
    wanted: Decimal
    placed: Decimal
    monthly: Decimal


class Gap(Record):
    """An answer `outside` the tables, an `empty` cell, or a sum that is `unusable` as a rent."""

    kind: Literal["outside", "empty", "unusable"]
    label: str = ""
    detail: str = ""


def table_values(guide: Guide, answers: Answers, tables: Iterable[Table]) -> tuple[Decimal | None, ...]:
    read = looked_up(guide, answers)
    cells = ((table, tuple(axis.index(read[axis.feature]) for axis in table.axes)) for table in tables)
    return tuple(None if None in cell else table.at(cell) for table, cell in cells)  # type: ignore[arg-type]


def price(guide: Guide, answers: Answers, placement: Placement | None = None) -> Rent | None:
    """None where the guide has no value. It leaves out the words of `Guide.assess`, as a dispute needs thousands."""
    values = [value for value in table_values(guide, answers, guide.all_tables) if value is not None]
    if len(values) < len(guide.all_tables) or not (sums := reckon(guide, values)).usable:
        return None
    rent, lower, upper, cents = sums.rent, sums.lower.carried, sums.upper.carried, guide.rounding.cents
    with localcontext(EXACT):
        if placement is None:
            wanted = rent
        elif placement.percent is not None:
            wanted = rent + cents((upper - rent if placement.percent > 0 else rent - lower) * placement.percent / 100)
        else:
            wanted = rent + (placement.amount or 0) if placement.rent is None else placement.rent
        # A guide with fixed ends can itself lead past them.
        placed = min(max(wanted, min(lower, rent)), max(upper, rent))
        return Rent(rent, lower, upper, wanted, placed, cents(placed * Decimal(answers[guide.area])))


def gaps(guide: Guide, answers: Answers, cite: Cite) -> tuple[Gap, ...]:
    """Why `price` gives None."""
    read = looked_up(guide, answers)
    return tuple(_outside(guide, read)) or tuple(_empty(guide, read, cite)) or (Gap(kind="unusable"),)


def _outside(guide: Guide, read: Answers) -> Iterator[Gap]:
    for name, limits in guide.limits.items():
        if limits.index(read[name]) is None:
            yield Gap(kind="outside", label=guide.questions[name].label, detail=guide.labels.position(limits, 0))


def _empty(guide: Guide, read: Answers, cite: Cite) -> Iterator[Gap]:
    sources: dict[str, str] = {}
    for table in guide.all_tables:
        if table.at(cell := table.locate(read)) is None:
            sources.setdefault(guide.labels.cell(table, cell), cite(table, cell))
    return (Gap(kind="empty", label=label, detail=source) for label, source in sources.items())
