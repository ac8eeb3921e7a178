"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter

import numpy as np
import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, CellError

from guidebuilder.errors import listing, quoted, suggestion
from guidebuilder.spelling import fold
from guidebuilder.survey.cells import HEADER_SEARCH_ROWS, MAX_UNPACKED_BYTES, Cells, Column, Request
from guidebuilder.workbooks import require_readable


def read_workbook(content: bytes, request: Request) -> Cells:
    require_readable(content, request.name, MAX_UNPACKED_BYTES)
    sheet = _survey_sheet(CalamineWorkbook.from_filelike(io.BytesIO(content)), request)
    grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    header_row = request.header_row(grid)
    rows = [row for row in range(header_row + 1, len(grid)) if any(str(cell).strip() for cell in grid[row])]
    headers = [_text(cell) for cell in grid[header_row]]
    body = [grid[row] for row in rows]
    return Cells(headers, np.array(rows, dtype=np.intp) + 1, lambda index: _column(list(map(itemgetter(index), body))))


def _survey_sheet(workbook: CalamineWorkbook, request: Request) -> CalamineSheet:
    names = [name for name in workbook.sheet_names if not request.sheet or fold(name) == fold(request.sheet)]
    if request.sheet and not names:
        hint = suggestion(request.sheet, workbook.sheet_names)
        raise request.refusal(f"has no sheet {quoted(request.sheet)}. {hint}")
    matches = {}
    for sheet in (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names):
        if sheet.end:
            request.require_size(sheet.end[0], sheet.end[1] + 1)
            matches[sheet] = max(map(request.matches, sheet.to_python(nrows=HEADER_SEARCH_ROWS)))
    if not matches:
        raise request.empty()
    best = [sheet for sheet, count in matches.items() if count >= 0.6 * max(matches.values())]
    if len(best) > 1:
        raise request.refusal(
            f"the table could be on sheet {listing((quoted(sheet.name) for sheet in best), last='or')}. "
            "Name one as `sheet` beside `file` in the study (for init: --sheet). To stack them, repeat the "
            "file and list the sheets."
        )
    return best[0]


def _column(cells: Sequence[object]) -> Column:
    typed = np.fromiter(map({float, int}.__contains__, map(type, cells)), dtype=bool, count=len(cells))
    text = lru_cache(maxsize=None, typed=True)(_text)  # most answers repeat
    return Column(pa.array(list(map(text, cells)), pa.string()), typed)


def _text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
