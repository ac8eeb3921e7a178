"""The rows of a small CSV file or worksheet. The survey's reader takes longer to import than `assess` may run."""

import csv
import io
import zipfile
from pathlib import Path
from typing import NamedTuple

from guidebuilder.errors import GuidebuilderError, listing, quoted, suggestion
from guidebuilder.files import read_file
from guidebuilder.spelling import decoded, fold
from guidebuilder.workbooks import require_readable

MAX_FILE_BYTES, MAX_UNPACKED_BYTES = 2_000_000, 20_000_000
MAX_CELLS = MAX_ROWS = 20_000
MAX_COLUMNS = 200


class StoredNumber(str):
    """A worksheet's number, which the sheet may show in another way."""


class Row(NamedTuple):
    number: int
    cells: list[str]


def read_rows(folder: Path, name: str, sheet: str | None) -> list[Row]:
    """The rows that hold anything, all of one length, without the columns that hold nothing."""
    path = folder / name
    # A guide may come from the other party, and our messages quote what they read.
    if "\0" in name or not path.resolve().is_relative_to(folder.resolve()):
        raise GuidebuilderError(f"{quoted(name)} lies outside the guide's folder. Put it beside the guide.")
    content = read_file(path, MAX_FILE_BYTES)
    workbook = path.suffix.lower() in (".xlsx", ".xlsm", ".ods")
    grid = _worksheet(content, name, sheet) if workbook else _delimited(decoded(content, name), name)
    _require_size(name, len(grid), max(map(len, grid), default=0))
    filled = sorted({at for cells in grid for at, cell in enumerate(cells) if cell})
    if not filled:
        raise GuidebuilderError(f"{name}: is empty.")
    return [
        Row(number, [cells[at] if at < len(cells) else "" for at in filled])
        for number, cells in enumerate(grid, 1)
        if any(cells)
    ]


def _delimited(text: str, name: str) -> list[list[str]]:
    lines = [line for line in text.splitlines() if line.strip()]
    # Commas come last, as they also stand in the numbers.
    delimiter = next((sign for sign in ";\t|" if 2 * sum(sign in line for line in lines) >= len(lines)), ",")
    reader = csv.reader(io.StringIO(text.rstrip("\x1a"), newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        return [[cell.strip() for cell in cells] for cells in reader]
    except csv.Error:
        raise GuidebuilderError(f"{name}: a quotation mark before row {reader.line_num} is not closed.") from None


def _worksheet(content: bytes, name: str, sheet: str | None) -> list[list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        require_readable(content, name, MAX_UNPACKED_BYTES)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [found for found in workbook.sheet_names if not sheet or fold(found) == fold(sheet)]
        if sheet and not names:
            raise GuidebuilderError(f"{name}: has no sheet {quoted(sheet)}. {suggestion(sheet, workbook.sheet_names)}")
        sheets = (workbook.get_sheet_by_name(found, load_merged_cells=False) for found in names)
        filled = [(found, found.end) for found in sheets if found.end]
    except (zipfile.BadZipFile, CalamineError) as error:
        raise GuidebuilderError(f"{name}: cannot be read as a workbook ({error}). Save it again.") from None
    if len(filled) > 1:
        choices = listing((quoted(found.name) for found, _ in filled), last="or")
        raise GuidebuilderError(f"{name}: has several sheets. Add sheet = {choices} beside file.")
    for found, end in filled:
        _require_size(name, *end)
        return [list(map(_text, cells)) for cells in found.to_python(skip_empty_area=False, preserve_errors=True)]
    return []


def _text(cell: object) -> str:
    # Fifteen digits are what a spreadsheet shows of a formula's result.
    return StoredNumber(f"{cell:.15g}") if isinstance(cell, float) else str(cell).strip()


def _require_size(name: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise GuidebuilderError(f"{name}: has more than {MAX_ROWS:,} rows or {MAX_COLUMNS} columns.")
