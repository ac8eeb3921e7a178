"""A priced portfolio as CSV or xlsx. Both repeat the file's own columns, and its text stays text."""

import io
import re
from collections.abc import Mapping
from html import escape
from typing import NamedTuple
from zipfile import ZIP64_LIMIT, ZIP_DEFLATED, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from guidebuilder.arrays import Indices, Mask
from guidebuilder.casework.coded import Coded
from guidebuilder.casework.flats import Flats
from guidebuilder.casework.portfolio import FIGURES, Portfolio
from guidebuilder.errors import GuidebuilderError
from guidebuilder.guide import Guide
from guidebuilder.spelling import fold
from guidebuilder.survey.words import matching
from guidebuilder.survey.writing import csv_bytes, inert, number_text

SHEET_ROWS, CELL_CHARACTERS = 1_048_576, 32_767
_SHEET = "xl/worksheets/sheet1.xml"
_ROWS_AT_ONCE, _ADDRESS_BYTES = 10_000, 20
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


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

    def cell_endings(self, style: str) -> pa.Array:
        """For each text, a worksheet's XML from the end of the cell's address on. Null is an empty cell."""
        text = pc.if_else(pc.equal(self.text, ""), None, self.text)
        numbers = _joined(f'"{style}><v>', text, "</v></c>")
        if self.numbers is True:
            return numbers
        words = pa.array([cell and _escaped(cell) for cell in text.to_pylist()], pa.string())
        inline = _joined('" t="inlineStr"><is><t xml:space="preserve">', words, "</t></is></c>")
        return pc.if_else(self.numbers, numbers, inline)


def portfolio_csv(guide: Guide, flats: Flats, priced: Portfolio) -> bytes:
    """For a German guide with semicolons and decimal commas, as a German spreadsheet program expects."""
    delimiter, point = (";", ",") if guide.language == "de" else (",", ".")
    return csv_bytes({head: one.written(point) for head, one in _columns(guide, flats, priced).items()}, delimiter)


def portfolio_xlsx(guide: Guide, flats: Flats, priced: Portfolio) -> bytes:
    """XlsxWriter makes the workbook and its header. It would take several times as long over the rows, cell by cell."""
    import xlsxwriter
    from xlsxwriter.utility import xl_col_to_name

    if len(flats) >= SHEET_ROWS:
        raise GuidebuilderError(f"A sheet holds at most {SHEET_ROWS - 1:,} flats. Write a .csv file.")
    columns, frame = _columns(guide, flats, priced), io.BytesIO()
    with xlsxwriter.Workbook(frame, {"in_memory": True}) as book:
        sheet, bold, euros = book.add_worksheet(), book.add_format({"bold": True}), book.add_format({"num_format": 2})
        sheet.freeze_panes(1, 0)
        for across, head in enumerate(columns):
            sheet.set_column(across, across, max(len(head) + 2, 10), euros if head in FIGURES else None)
            sheet.write_string(0, across, head, bold)
    styles = dict.fromkeys(FIGURES, f' s="{euros.xf_index}"')
    cells = {
        xl_col_to_name(across): (column.cell_endings(styles.get(head, "")), column.which)
        for across, (head, column) in enumerate(columns.items())
    }
    return _with_rows(frame, cells, len(flats))


def _with_rows(frame: io.BytesIO, cells: Mapping[str, tuple[pa.Array, Indices]], count: int) -> bytes:
    """`cells` has, for each column's letter, the endings of its cells and which of them each row has."""
    stream, corner = io.BytesIO(), f"{[*cells][-1]}{count + 1}".encode()
    lengths = (pc.binary_length(endings).fill_null(0).to_numpy()[which] for endings, which in cells.values())
    is_huge = sum(int(one.sum()) + _ADDRESS_BYTES * count for one in lengths) > ZIP64_LIMIT
    with ZipFile(frame) as empty, ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as filled:
        for name in (name for name in empty.namelist() if name != _SHEET):
            filled.writestr(name, empty.read(name))
        head, end, tail = empty.read(_SHEET).partition(b"</sheetData>")
        with filled.open(_SHEET, "w", force_zip64=is_huge) as sheet:
            sheet.write(re.sub(rb'(?<=<dimension ref="A1:)\w+', corner, head))
            for part in np.array_split(np.arange(count), count // _ROWS_AT_ONCE + 1):
                rows = number_text(part + 2)
                row = (
                    _joined(f'<c r="{letter}', rows, endings.take(which[part])).fill_null("")
                    for letter, (endings, which) in cells.items()
                )
                sheet.write("".join(_joined('<row r="', rows, '">', *row, "</row>").to_pylist()).encode())
            sheet.write(end + tail)
    return stream.getvalue()


def _joined(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _escaped(text: str) -> str:
    """As much as a cell holds. What XML cannot carry is written _xHHHH_, and so is the _ of text that looks so."""
    return _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(text[:CELL_CHARACTERS], quote=False))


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
