"""The tables of a built guide in the order of its brochure, which numbers them."""

from dataclasses import dataclass
from typing import Self

from guidebuilder.guide.format import Guide
from guidebuilder.guide.forms import DECIMALS, decimals_of
from guidebuilder.guide.grids import Grid, grids, has_span_in_cells
from guidebuilder.guide.labels import WORDS
from guidebuilder.guide.pricing import Cite
from guidebuilder.guide.rounding import Rounding
from guidebuilder.guide.tables import Cell, Classes, Table


@dataclass(frozen=True)
class BuiltTables:
    """The grids of the base table, one list of the surcharges with a single feature, and the grids of the others.

    The span's table follows them, unless the span stands in the base table's cells.
    """

    base: list[Grid]
    singles: list[Table]
    pairs: list[Grid]

    @classmethod
    def of(cls, guide: Guide) -> Self:
        return cls(
            list(grids(guide, guide.base, 6 if guide.base.counts else 10)),
            [table for table in guide.surcharges if len(table.axes) == 1],
            [grid for table in guide.surcharges if len(table.axes) > 1 for grid in grids(guide, table, 6)],
        )


def citations(guide: Guide) -> Cite:
    """By the number that a built guide's brochure prints. Other guides' tables, and those left out, have names."""
    numbers: dict[tuple[int, Cell], int] = {}
    if is_built(guide):
        tables, ends = BuiltTables.of(guide), [guide.span.lower, guide.span.upper]
        in_cells = ends if has_span_in_cells(guide) else []
        printed = [
            *(_of_grid(grid, *in_cells) for grid in tables.base),
            _of_tables(tables.singles),
            *map(_of_grid, tables.pairs),
            [] if in_cells else _of_tables(ends),
        ]
        numbers = {entry: number for number, entries in enumerate(filter(None, printed), 1) for entry in entries}

    def cite(table: Table, cell: Cell) -> str:
        number = numbers.get((id(table), cell))
        return f"{WORDS[guide.language]['table']} {number}" if number else guide.source(table)

    return cite


def _of_grid(grid: Grid, *beside: Table) -> list[tuple[int, Cell]]:
    return [(id(table), cell) for table in (grid.table, *beside) for _, cells in grid.rows for cell in cells]


def _of_tables(tables: list[Table]) -> list[tuple[int, Cell]]:
    return [(id(table), cell) for table in tables for cell in table.cells()]


def is_built(guide: Guide) -> bool:
    """Whether it has the shape that a build gives, for which there is a shorter calculation and numbered tables."""
    span, classes = guide.span, [axis for axis in guide.axes if isinstance(axis, Classes)]
    return (
        not (guide.tallies or guide.placement)
        and guide.rounding == Rounding()
        and not any(table.source or table.title or table.names for table in guide.all_tables)
        and all(table.unit == guide.unit and len(table.axes) in (1, 2) for table in guide.surcharges)
        and not any(axis.strict or axis.open_start or axis.open_end for axis in classes)
        and all(_as_built(table) for table in guide.all_tables)
        and all(q.decimals is None or (q.decimals, q.rounding) == (0, "down") for q in guide.questions.values())
        and span.lower.axes == span.upper.axes
        and (span.unit != "rent" or bool(has_span_in_cells(guide) and guide.base.counts and not guide.surcharges))
    )


def _as_built(table: Table) -> bool:
    values = (value for row in table.values for value in row if value is not None)
    return all(decimals_of(value, table.unit) == DECIMALS[table.unit] for value in values)
