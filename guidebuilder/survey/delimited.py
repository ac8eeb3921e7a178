"""CSV, TSV and space-separated text."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from guidebuilder.errors import listing
from guidebuilder.spelling import decoded
from guidebuilder.survey.cells import HEADER_SEARCH_ROWS, Cells, Column, Request, filled_rows

_MARKS = ";,\t|"
_QUOTED_HEADERS = re.compile(rf'"[^"]*"([{_MARKS}])"[^"]*"(?:\1"[^"]*")*')
_SAMPLE_CHARACTERS = 2_000_000
_DETECTION_CHARACTERS = 12_000


def read_delimited(content: bytes, request: Request) -> Cells:
    text = decoded(content, request.name, "Save it as CSV or xlsx.")
    delimiter = request.delimiter or _delimiter(text)
    top, ends = _top_rows(text, delimiter, request)
    if delimiter == " " and len({len(row) for row in top[request.header_row(top) :] if row}) > 1:
        text = re.sub(r"(?m)^ +| +(?=[ \r\n]|\Z)", "", text)  # columns lined up with runs of spaces
        top, ends = _top_rows(text, delimiter, request)
    header_row = request.header_row(top)
    headers = top[header_row]
    while not headers[-1].strip():
        headers.pop()
    body = text[ends[header_row] :].rstrip("\x1a").encode()
    lines = max(body.count(b"\n"), body.count(b"\r")) + (not body.endswith((b"\n", b"\r")))
    request.require_size(lines, len(headers))

    widths = Counter(len(row) for row in top[header_row + 1 :] if len(row) >= len(headers))
    width = widths.most_common(1)[0][0] if widths else len(headers)
    request.require_size(lines, width)
    first_rows = top[header_row + 1 :][:3]
    if first_rows and all(len(row) == len(headers) + 1 and row[-1] for row in first_rows) and body.startswith(b'"1"'):
        headers.insert(0, "")  # R's write.table gives its row names no header
    table, skipped = _parse(body, delimiter, width)
    rows = np.delete(np.arange(table.num_rows + len(skipped)), list(skipped)) + header_row + 2
    ragged = [row + header_row + 2 for row, line in skipped.items() if line.strip(f"{delimiter} \t")]
    ragged += rows[filled_rows(table.columns[len(headers) :], len(rows))].tolist()
    if ragged:
        raise request.refusal(
            f"row {listing(sorted(ragged))} does not have the header's {len(headers)} cells, so its answers "
            "may have slipped into other columns. Look for a separator inside a cell, a missing cell, "
            "or a note below the table."
        )
    if len(rows) + len(skipped) < lines or body.count(b'"') % 2:
        _refuse_swallowed_rows(body.decode(), delimiter, width, header_row + 2, request)
    filled = filled_rows(table.columns, len(rows))
    if not filled.all():
        table = table.filter(filled)
    return Cells(headers, rows[filled], lambda index: Column(table[index].combine_chunks()))


def _delimiter(text: str) -> str:
    lines = [line for line in text[:_SAMPLE_CHARACTERS].splitlines()[:200] if line.strip()]
    if evident := _evident_delimiter(lines):
        return evident
    from clevercsv import Detector  # loading it takes longer than a whole fit

    # The last of these lines are past any title.
    count = max(3, _DETECTION_CHARACTERS // max(map(len, lines), default=1))
    dialect = Detector().detect("\n".join(lines[-count:])[:200_000], delimiters=_MARKS + " ")
    return str(dialect.delimiter) if dialect and dialect.delimiter else ","


def _evident_delimiter(lines: list[str]) -> str | None:
    """The mark between quoted headers, or else the header's only mark, if every row has it as often."""
    if lines and (quoted := _QUOTED_HEADERS.fullmatch(lines[0])):
        return quoted[1]
    for start, header in enumerate(lines[:HEADER_SEARCH_ROWS]):
        if marks := set(header) & set(_MARKS):
            mark, *others = marks
            even = len(lines) > start + 2 and {line.count(mark) for line in lines[start:]} == {header.count(mark)}
            doubtful = others or f"{mark} " in header or (start and mark == ",")  # prose, or decimal commas
            return mark if even and header.count(mark) > 1 and not doubtful else None
    return None


def _top_rows(text: str, delimiter: str, request: Request) -> tuple[list[list[str]], list[int]]:
    """The first rows, and where in the text each of them ends."""
    stream = io.StringIO(text[:_SAMPLE_CHARACTERS], newline="")
    rows, ends = [], []
    try:
        for row in islice(csv.reader(stream, delimiter=delimiter), 4 * HEADER_SEARCH_ROWS):
            rows.append(row)
            ends.append(stream.tell())
    except csv.Error:
        raise request.refusal(f"row {len(rows) + 1} has a quotation mark that is not closed, or a huge cell.") from None
    return rows, ends


def _parse(body: bytes, delimiter: str, width: int) -> tuple[pa.Table, dict[int, str]]:
    """The rows that have `width` cells, and the text of the others by their position."""
    skipped: dict[int, str] = {}

    def skip(row: arrow_csv.InvalidRow) -> str:
        skipped[row.number - 1] = row.text
        return "skip"

    names = [str(index) for index in range(width)]
    table = arrow_csv.read_csv(
        pa.BufferReader(body or b"\n"),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 22),
        arrow_csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=skip
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return table, skipped


def _refuse_swallowed_rows(body: str, delimiter: str, width: int, first: int, request: Request) -> None:
    """A remark may span lines. A cell that holds a whole row comes from a stray quotation mark."""
    number = first
    try:
        for row in csv.reader(io.StringIO(body, newline=""), delimiter=delimiter):
            inner_lines = (line for cell in row if "\n" in cell or "\r" in cell for line in cell.splitlines()[1:])
            if any(line.count(delimiter) >= width - 1 for line in inner_lines):
                break
            number += 1
        else:
            return
    except csv.Error:
        pass
    raise request.refusal(
        f"row {number} has a quotation mark that is not closed and swallows the rows after it. Remove it."
    )
