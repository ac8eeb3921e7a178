"""One version of the facts, priced: the guide's rent and the expert's placement, or why the guide has no value."""

from collections.abc import Iterable, Iterator
from decimal import Decimal, localcontext
from typing import Literal, NamedTuple

from guidebuilder.casework.case import Placement
from guidebuilder.casework.facts import Answers
from guidebuilder.guide import Guide, Table
from guidebuilder.guide.answers import as_looked_up, scores
from guidebuilder.guide.arithmetic import EXACT, reckon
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
    looked_up = _looked_up(guide, answers)
    cells = ((table, tuple(axis.index(looked_up[axis.feature]) for axis in table.axes)) for table in tables)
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


def gaps(guide: Guide, answers: Answers) -> tuple[Gap, ...]:
    """Why `price` gives None."""
    return tuple(_outside(guide, answers)) or tuple(_empty(guide, answers)) or (Gap(kind="unusable"),)


def _outside(guide: Guide, answers: Answers) -> Iterator[Gap]:
    looked_up = _looked_up(guide, answers)
    for name, limits in guide.limits.items():
        if limits.index(looked_up[name]) is None:
            covered = guide.labels.position(limits.model_copy(update={"open_start": False, "open_end": False}), 0)
            yield Gap(kind="outside", label=guide.questions[name].label, detail=covered)


def _empty(guide: Guide, answers: Answers) -> Iterator[Gap]:
    looked_up = _looked_up(guide, answers)
    cells = ((table, table.locate(looked_up)) for table in guide.all_tables)
    empty = {guide.labels.cell(table, cell): guide.source(table) for table, cell in cells if table.at(cell) is None}
    return (Gap(kind="empty", label=label, detail=source) for label, source in empty.items())


def _looked_up(guide: Guide, answers: Answers) -> Answers:
    rounded = {name: as_looked_up(question, answers[name]) for name, question in guide.questions.items()}
    return rounded | scores(guide, answers)
