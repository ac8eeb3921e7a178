"""A priced portfolio as CSV, xlsx or JSON. The tables repeat the file's own columns, and its text stays text."""

import io
import json
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from guidebuilder.arrays import Indices, Mask
from guidebuilder.casework.coded import Coded, combinations
from guidebuilder.casework.flats import Flats
from guidebuilder.casework.portfolio import FIGURES, Portfolio
from guidebuilder.errors import GuidebuilderError
from guidebuilder.guide import Guide
from guidebuilder.spelling import fold
from guidebuilder.survey.words import matching
from guidebuilder.survey.writing import csv_bytes, inert, number_text

SHEET_ROWS = 1_048_576


class _Column(NamedTuple):
    """Row `i` has `text[which[i]]`. `numbers` marks the texts that are numbers, with a decimal point."""

    text: pa.Array
    numbers: Mask | bool
    which: Indices

    @classmethod
    def of(cls, column: Coded, numbers: bool) -> "_Column":
        text = pa.array([None if value is None else str(value) for value in column.values], pa.string())
        return cls(text, numbers, column.which)

    def written(self, point: str) -> pa.Array:
        words = self.text if self.numbers is True else inert(self.text)
        return pc.if_else(self.numbers, pc.replace_substring(self.text, ".", point), words).take(self.which)

    def cells(self) -> list[float | str | None]:
        texts = zip(self.text.to_pylist(), np.broadcast_to(self.numbers, len(self.text)), strict=True)
        return Coded([float(text) if text and number else text or None for text, number in texts], self.which).per_row()


def portfolio_csv(guide: Guide, flats: Flats, priced: Portfolio) -> bytes:
    """For a German guide with semicolons and decimal commas, as a German spreadsheet program expects."""
    delimiter, point = (";", ",") if guide.language == "de" else (",", ".")
    return csv_bytes({head: one.written(point) for head, one in _columns(guide, flats, priced).items()}, delimiter)


def portfolio_xlsx(guide: Guide, flats: Flats, priced: Portfolio) -> bytes:
    import xlsxwriter

    if len(flats) >= SHEET_ROWS:
        raise GuidebuilderError(f"A sheet holds at most {SHEET_ROWS - 1:,} flats. Write a .csv file.")
    columns, stream = _columns(guide, flats, priced), io.BytesIO()
    with xlsxwriter.Workbook(stream, {"constant_memory": True}) as book:
        sheet, bold, euros = book.add_worksheet(), book.add_format({"bold": True}), book.add_format({"num_format": 2})
        sheet.freeze_panes(1, 0)
        for across, head in enumerate(columns):
            sheet.set_column(across, across, max(len(head) + 2, 10), euros if head in FIGURES else None)
            sheet.write_string(0, across, head, bold)
        for down, row in enumerate(zip(*(column.cells() for column in columns.values()), strict=True), 1):
            for across, value in enumerate(row):
                if value is not None:
                    (sheet.write_string if isinstance(value, str) else sheet.write_number)(down, across, value)
    return stream.getvalue()


def portfolio_json(guide: Guide, flats: Flats) -> Iterator[str]:
    """A list with one line for each flat: what the single call gives, steps included, or its `error`."""
    _, kinds = combinations([column.which for column in flats.said.values()])
    still_to_come, known = np.bincount(kinds), {}
    for at, kind in enumerate(kinds.tolist()):
        if kind not in known:
            result = flats.assess(guide, at)
            known[kind] = json.dumps({"error": result} if isinstance(result, str) else result.model_dump(mode="json"))
        still_to_come[kind] -= 1
        members = (known[kind] if still_to_come[kind] else known.pop(kind))[1:]
        yield f'{"," if at else "["}{{"row": {flats.cells.rows[at]}, {members}\n'
    yield "]\n"


def _columns(guide: Guide, flats: Flats, priced: Portfolio) -> dict[str, _Column]:
    results = {name: _Column.of(column, True) for name, column in priced.figures.items()}
    results["thin"] = _Column.of(Coded([0, 1, None], np.where(priced.refused, 2, priced.thin)), True)
    results["error"] = _Column.of(priced.errors, False)
    if guide.synthetic:
        results["synthetic"] = _Column.of(Coded([1], np.zeros(len(flats), np.intp)), True)
    columns = {"row": _Column(number_text(flats.cells.rows), True, np.arange(len(flats)))}
    taken = {"row", *results}
    for at, (header, words) in enumerate(zip(flats.cells.headers, flats.columns, strict=True), 1):
        head = header.strip()
        while not head or fold(head) in taken:
            head = f"{head} (column {at})".strip()
        taken.add(fold(head))
        # A spreadsheet keeps 15 digits, so a longer whole number, which is an identifier, is text.
        numbers = words.typed & matching(words.text, r"-?[0-9]{1,15}(?:\.[0-9]+)?")
        columns[head] = _Column(words.text, numbers, words.which)
    return columns | results
