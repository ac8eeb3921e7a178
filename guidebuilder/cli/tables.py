"""A guide's tables in the terminal."""

from decimal import Decimal

from guidebuilder.cli.terminal import print_table, say
from guidebuilder.guide import Guide, Table
from guidebuilder.guide.forms import Unit, decimals_of
from guidebuilder.guide.grids import grids
from guidebuilder.guide.tables import Cell

THIN = "* rests on too little to be part of a qualified guide (§ 8 Abs. 3 MsV)."


def amount(value: Decimal | None, unit: Unit, thin: bool = False) -> str:
    forms = {"rent": "{:.{}f}", "euro": "{:+.{}f}", "percent": "{:+.{}f} %", "factor": "× {:.{}f}"}
    return ("–" if value is None else forms[unit].format(value, decimals_of(value, unit))) + ("*" if thin else " ")


def _entry(table: Table, cell: Cell, unit: Unit) -> str:
    return amount(table.at(cell), unit, cell in table.thin)


def show_tables(guide: Guide) -> None:
    base, span = guide.base, guide.span
    for grid in grids(guide, base):

        def shown(cell: Cell) -> str:
            if not base.count(cell):
                return _entry(base, cell, "rent")
            return (
                f"{_entry(base, cell, 'rent')}({span.lower.at(cell):.2f}–{span.upper.at(cell):.2f}; {base.count(cell)})"
            )

        heads = (grid.down.label, *(label.replace(" bis ", "–") for label in grid.columns))
        title = "Base rent in €/m²" + " (span; flats)" * bool(base.counts) + f", {grid.title}" * bool(grid.title)
        print_table(title, heads, ((label, *map(shown, cells)) for label, cells in grid.rows))
    surcharges = [
        (guide.labels.cell(table, cell), _entry(table, cell, guide.unit))
        for table in guide.surcharges
        for cell in table.cells()
        if all(at or guide.questions[axis.feature].kind != "flag" for axis, at in zip(table.axes, cell, strict=True))
    ]
    if surcharges:
        print_table("Surcharges", ("", "€/m² " if guide.unit == "euro" else ""), surcharges)
    if span.unit != "rent":
        ends = (
            (
                guide.labels.cell(span.lower, cell) or "All flats",
                *(_entry(t, cell, span.unit) for t in (span.lower, span.upper)),
            )
            for cell in span.lower.cells()
        )
        print_table("Span", ("", "Lower ", "Upper "), ends)
    if any(table.thin for table in guide.tables):
        say(THIN)
