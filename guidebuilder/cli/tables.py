"""A guide's tables in the terminal."""

import sys
from decimal import Decimal
from itertools import groupby
from shutil import get_terminal_size

from guidebuilder.cli.terminal import print_table, say
from guidebuilder.guide import Guide, Table
from guidebuilder.guide.forms import Unit, decimals_of
from guidebuilder.guide.grids import field_number, grids, has_span_in_cells
from guidebuilder.guide.tables import Cell

_LABEL_WIDTH, _HEAD_WIDTH = len("  100 bis unter 110"), len("1919–1948")
THIN = "* rests on too little to be part of a qualified guide (§ 8 Abs. 3 MsV)."


def amount(value: Decimal | None, unit: Unit, thin: bool = False) -> str:
    forms = {"rent": "{:.{}f}", "euro": "{:+.{}f}", "percent": "{:+.{}f} %", "factor": "× {:.{}f}"}
    return ("–" if value is None else forms[unit].format(value, decimals_of(value, unit))) + ("*" if thin else " ")


def _entry(table: Table, cell: Cell) -> str:
    return amount(table.at(cell), table.unit, cell in table.thin)


def show_tables(guide: Guide) -> None:
    _show_base(guide)
    for title, tables in (("Surcharges", guide.surcharges), ("Placement within the span", guide.placement)):
        for source, cited in groupby(tables, lambda table: table.source):
            shown = list(cited)
            rows = [(label, _entry(table, cell)) for table in shown for label, cell in _lines(guide, table).items()]
            print_table(title + f", {source}" * bool(source), ("", "€/m² " * all(t.in_euros for t in shown)), rows)
    lower, upper = guide.span.lower, guide.span.upper
    if guide.span.unit != "rent":
        cells = {guide.labels.cell(lower, cell) or "All flats": cell for cell in lower.cells()}
        ends = ((label, _entry(lower, cell), _entry(upper, cell)) for label, cell in cells.items())
        print_table("Span" + f", {lower.source}" * bool(lower.source), ("", "Lower ", "Upper "), ends)
    for tally in guide.tallies.values():
        points = ((guide.questions[flag].label, f"{points:+}") for flag, points in tally.points.items())
        print_table(f"Counted for {tally.label}", ("", "Points"), points)
    if any(table.thin for table in guide.all_tables):
        say(THIN)


def _show_base(guide: Guide) -> None:
    base, span, spanned = guide.base, guide.span, has_span_in_cells(guide)

    def shown(cell: Cell) -> str:
        if not spanned or base.at(cell) is None:
            return _entry(base, cell)
        ends = "–".join(amount(end.at(cell), "rent").strip() for end in (span.lower, span.upper))
        return f"{_entry(base, cell)}({ends}{f'; {base.count(cell)}' * bool(base.counts)})"

    title = "Base rent in €/m²" + f" (span{'; flats' * bool(base.counts)})" * spanned
    title += f", {base.source}" * bool(base.source)
    if base.names:
        # Cut-up fields are listed whole, by their number in the brochure if they have one.
        fields = sorted(_lines(guide, base).items(), key=lambda field: field_number(field[0]))
        print_table(title, ("", ""), ((label, shown(cell)) for label, cell in fields))
        return
    # A wrapped row cannot be read, so a narrow window gets fewer columns at a time.
    room = get_terminal_size().columns if sys.stdout.isatty() else 1000
    width = 2 + max(_HEAD_WIDTH, *map(len, map(shown, base.cells())))
    for grid in grids(guide, base, min(max((room - _LABEL_WIDTH) // width, 1), 10)):
        heads = (grid.down.label, *(label.replace(" bis ", "–") for label in grid.columns))
        rows = ((label, *map(shown, cells)) for label, cells in grid.rows)
        print_table(title + f", {grid.title}" * bool(grid.title), heads, rows)


def _lines(guide: Guide, table: Table) -> dict[str, Cell]:
    """Each field once, and without those in which a flag that does not apply changes nothing."""
    labels, neutral = guide.labels, int(table.unit == "factor")
    flags = [at for at, name in enumerate(table.features) if labels.questions[name].kind == "flag"]
    cells = (cell for cell in table.cells() if table.at(cell) != neutral or all(cell[at] for at in flags))
    return {labels.cell(table, cell) or table.title: cell for cell in cells}
