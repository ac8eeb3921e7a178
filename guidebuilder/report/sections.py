"""Any guide's tables as grids and lists, under the names by which an assessment cites them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from guidebuilder.guide import Guide, Table
from guidebuilder.guide.grids import Grid, field_number, grids, has_span_in_cells
from guidebuilder.guide.tables import Cell

Role = Literal["base", "surcharge", "placement", "span"]
Entry = tuple[Table, Cell]


@dataclass(frozen=True)
class Section:
    """One printed table. It has a `grid`, or else is a list whose `rows` have one value, a span's two, or all three."""

    role: Role
    source: str
    table: Table
    rows: list[tuple[str, list[Entry]]]
    grid: Grid | None = None

    @property
    def columns(self) -> int:
        return len(self.rows[0][1])

    @property
    def has_thin(self) -> bool:
        return any(cell in table.thin for _, entries in self.rows for table, cell in entries)

    @property
    def has_gaps(self) -> bool:
        return any(table.at(cell) is None for _, entries in self.rows for table, cell in entries)


def sections(guide: Guide, most_columns: int = 8) -> Iterator[Section]:
    base, lower, upper = guide.base, guide.span.lower, guide.span.upper
    if has_span_in_cells(guide):
        yield _listed(guide, "base", [[lower, base, upper]])
    else:
        yield from _gridded(guide, "base", base, most_columns) or [_listed(guide, "base", [[base]])]
    roles: dict[Role, Sequence[Table]] = {"surcharge": guide.surcharges, "placement": guide.placement}
    for role, tables in roles.items():
        laid_out = [(table, _gridded(guide, role, table, most_columns)) for table in tables]
        for _, group in groupby(laid_out, lambda p: (p[0].source, p[0].title, p[0].unit, p[1] and id(p[0]))):
            alike = list(group)
            if (listed := _listed(guide, role, [[table] for table, _ in alike])).rows:
                yield from alike[0][1] or [listed]
    if not has_span_in_cells(guide):
        yield from (_listed(guide, "span", [ends]) for ends in _alike(lower, upper))


def instructions(guide: Guide) -> Iterator[tuple[str, list[str]]]:
    """The steps of the calculation, each with its key in the wording and the tables that it reads."""

    def cited(tables: Iterable[Table]) -> list[str]:
        return list(dict.fromkeys(map(guide.source, tables)))

    yield from ((unit, cited(tables)) for unit, tables in groupby(guide.tables, lambda table: table.unit))
    if guide.rounding.at == "end" and not all(table.in_euros for table in guide.tables):
        yield "rounding", []
    yield "span", cited([guide.span.lower, guide.span.upper])
    if guide.placement:
        yield "placement", cited(guide.placement)
    yield "monthly", []


def _alike(lower: Table, upper: Table) -> list[list[Table]]:
    return [[lower, upper]] if lower.axes == upper.axes else [[lower], [upper]]


def _gridded(guide: Guide, role: Role, table: Table, most_columns: int) -> list[Section]:
    """Nothing for a table that reads better as a list: one of named fields, or of a few conditions."""
    cells = list(table.cells())
    sparse = 2 * sum(_is_neutral(table, cell) for cell in cells) > len(cells)
    if table.names or sparse or len(table.axes) < (1 if role == "base" else 2) or len(cells) == 1:
        return []
    return [
        Section(role, guide.source(table), table, [(label, [(table, c) for c in row]) for label, row in g.rows], g)
        for g in grids(guide, table, most_columns)
    ]


def _listed(guide: Guide, role: Role, lines: list[list[Table]]) -> Section:
    """Tables that stand side by side share their rows. Each field comes once, and in the order of its number."""
    rows: list[tuple[str, list[Entry]]] = []
    labels = guide.labels
    for tables in lines:
        table = tables[len(tables) // 2]
        conditional = len(table.axes) > 1 or any(guide.features[name].kind == "flag" for name in table.features)
        idle = conditional and role in ("surcharge", "placement")
        cells = (cell for cell in table.cells() if not (idle and _is_neutral(table, cell) and cell not in table.thin))
        fields = {labels.cell(table, cell): [(one, cell) for one in tables] for cell in cells}
        rows += sorted(fields.items(), key=lambda field: field_number(field[0]))
    return Section(role, guide.source(table), table, rows)


def _is_neutral(table: Table, cell: Cell) -> bool:
    return table.at(cell) == (table.unit == "factor")
