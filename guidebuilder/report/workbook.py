"""tables.xlsx, for offices that typeset their own brochure. Amounts are numbers, and text is never a formula."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

import xlsxwriter

from guidebuilder.guide import Guide, Table
from guidebuilder.guide.built import is_built
from guidebuilder.guide.forms import Unit, decimals_of
from guidebuilder.guide.grids import grids
from guidebuilder.guide.tables import Cell
from guidebuilder.report.sections import Role, instructions, sections
from guidebuilder.report.templating import Templates
from guidebuilder.report.wording import wording

_SHEETS: dict[str, Role] = {"base": "base", "surcharges": "surcharge", "span": "span", "placement": "placement"}


@dataclass(frozen=True)
class _Amount:
    value: Decimal | int
    shown: str


class _Head(str):
    pass


_Row = Iterable[str | _Amount | None]


def tables_xlsx(guide: Guide) -> bytes:
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(1980, 1, 1)})  # the clock would make each build differ
        for name, rows in _Sheets(guide).all().items():
            if rows:
                _write(book, book.add_worksheet(name), rows)
    return stream.getvalue()


def _write(book: Any, sheet: Any, rows: list[_Row]) -> None:
    formats: dict[str, Any] = {}
    for down, row in enumerate(rows):
        for across, cell in enumerate(row):
            if isinstance(cell, _Amount):
                if cell.shown not in formats:
                    formats[cell.shown] = book.add_format({"num_format": cell.shown})
                sheet.write_number(down, across, float(cell.value), formats[cell.shown])
            elif cell:
                sheet.write_string(down, across, cell, book.add_format({"bold": True}) if type(cell) is _Head else None)
    sheet.set_column(0, 0, 45)
    sheet.set_column(1, max(len(list(row)) for row in rows), 20)


def _amount(table: Table, cell: Cell, unit: Unit) -> _Amount | None:
    if (value := table.at(cell)) is None:
        return None
    digits = "0." + "0" * decimals_of(value, unit) + '"*"' * (cell in table.thin)
    return _Amount(value, digits if unit in ("rent", "factor") else f"+{digits};-{digits};{digits}")


class _Sheets:
    def __init__(self, guide: Guide) -> None:
        self._guide, self._words = guide, wording(guide.language)["workbook"]
        self._built = is_built(guide)
        self._templates = Templates(guide.language, {"guide": guide, "built": self._built})

    def all(self) -> dict[str, list[_Row]]:
        guide, names = self._guide, self._words["sheets"]
        notes = [self._text(f"workbook.notes.{key}") for key in self._words["notes"]]
        marked = guide.tables if self._built else guide.all_tables
        thin = [guide.labels.cell(table, cell) for table in marked for cell in table.thin]
        if self._built:
            tables = {"base": self._grids(guide.base, "rent"), "surcharges": self._surcharges(), "span": self._span()}
        else:
            notes[2:2] = (self._text(f"cited.steps.{key}", sources=sources) for key, sources in instructions(guide))
            tables = {name: self._sections(role) for name, role in _SHEETS.items()}
        lines = [*filter(None, notes), *(thin if self._built else dict.fromkeys(thin))]
        return {
            names["notes"]: [[_Head(self._text("guide.title"))], *([line] for line in lines)],
            **{names[name]: list(rows) for name, rows in tables.items()},
            names["tallies"]: list(self._tallies()),
            names["counts"]: list(self._grids(guide.base, None)) if guide.base.counts else [],
            names["features"]: [
                list(map(_Head, self._words["features_heads"])),
                *([question.label, question.definition] for question in guide.features.values()),
            ],
        }

    def _text(self, key: str, **values: Any) -> str:
        return self._templates.sentence(key, **values).striptags()

    def _grids(self, table: Table, unit: Unit | None) -> Iterator[_Row]:
        """Without a unit, the flats in each cell."""
        for grid in grids(self._guide, table, 1000):
            yield [_Head(self._text("workbook.title", layout=grid, unit=unit))]
            yield [_Head(self._text("guide.axis", question=grid.down)), *map(_Head, grid.columns)]
            yield from ([label, *self._entries(table, cells, unit)] for label, cells in grid.rows)
            yield []

    def _entries(self, table: Table, cells: list[Cell], unit: Unit | None) -> Iterator[_Amount | None]:
        for cell in cells:
            count = table.count(cell)
            yield _amount(table, cell, unit) if unit else _Amount(count, "0") if count else None

    def _surcharges(self) -> Iterator[_Row]:
        guide = self._guide
        if single := [table for table in guide.surcharges if len(table.axes) == 1]:
            yield [*map(_Head, self._words["surcharges_heads"]), _Head(self._text(f"units.{guide.unit}"))]
            for table in single:
                (axis,), label = table.axes, guide.questions[table.axes[0].feature].label
                for cell in table.cells():
                    yield [label, guide.labels.position(axis, cell[0]), _amount(table, cell, guide.unit)]
            yield []
        for table in (table for table in guide.surcharges if len(table.axes) > 1):
            yield from self._grids(table, guide.unit)

    def _span(self) -> Iterator[_Row]:
        guide, span = self._guide, self._guide.span
        unit = self._text(f"units.{span.unit}")
        yield [_Head(head.format(unit)) for head in self._words["span_heads"]]
        for cell in (cell for cell in span.lower.cells() if span.lower.at(cell) is not None):
            ends = (_amount(table, cell, span.unit) for table in (span.lower, span.upper))
            yield [guide.labels.cell(span.lower, cell) or self._text("guide.all_flats"), *ends]

    def _sections(self, role: Role) -> Iterator[_Row]:
        words = wording(self._guide.language)
        for section in (section for section in sections(self._guide, 1000) if section.role == role):
            yield [_Head(f"{section.source}: {self._text('cited.caption', section=section)}")]
            if grid := section.grid:
                yield [None, _Head(self._text("guide.axis", question=grid.across))] if grid.across else []
                yield [_Head(self._text("guide.axis", question=grid.down)), *map(_Head, grid.columns)]
            else:
                yield [_Head(words["cited"]["flats"]), *map(_Head, words["cited"]["heads"][section.columns - 1])]
            for label, entries in section.rows:
                yield [label or words["guide"]["all_flats"], *(_amount(t, cell, t.unit) for t, cell in entries)]
            yield []

    def _tallies(self) -> Iterator[_Row]:
        if self._guide.tallies:
            yield list(map(_Head, wording(self._guide.language)["cited"]["tally_heads"]))
        for tally in self._guide.tallies.values():
            for flag, points in tally.points.items():
                yield [tally.label, self._guide.questions[flag].label, _Amount(points, "+0;-0;0")]
