"""Names where a published result differs from its recomputation."""

import csv
import io
import math
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from guidebuilder.errors import quoted
from guidebuilder.guide import Guide
from guidebuilder.guide.forms import DECIMALS
from guidebuilder.guide.tables import rounded

# Far below a cent, and far above what another processor or linear algebra library changes.
TOLERANCE = 1e-5


def in_data(published: Any, recomputed: Any, path: str) -> Iterator[str]:
    if isinstance(published, dict) and isinstance(recomputed, dict):
        for key in published | recomputed:
            if key in published and key in recomputed:
                yield from in_data(published[key], recomputed[key], f"{path}.{key}")
            else:
                yield f"{path}: {quoted(key)} is only {'published' if key in published else 'recomputed'}"
    elif isinstance(published, list) and isinstance(recomputed, list):
        if len(published) != len(recomputed):
            yield f"{path}: published {len(published)} entries, recomputed {len(recomputed)}"
            return
        for number, pair in enumerate(zip(published, recomputed, strict=True), 1):
            yield from in_data(*pair, f"{path}[{number}]")
    elif published != recomputed and not _close(published, recomputed):
        yield f"{path}: published {_shown(published)}, recomputed {_shown(recomputed)}"


def in_guide(published: Guide, recomputed: Guide) -> Iterator[str]:
    if [table.axes for table in published.tables] != [table.axes for table in recomputed.tables]:
        yield from in_data(published.model_dump(mode="json"), recomputed.model_dump(mode="json"), "guide")
        return
    for theirs, ours in zip(published.tables, recomputed.tables, strict=True):
        for cell in ours.cells():
            if (value := theirs.at(cell)) != ours.at(cell):
                shown = (
                    None
                    if value is None
                    else rounded(value, DECIMALS["rent" if ours is recomputed.base else published.unit])
                )
                yield f"{recomputed.labels.cell(ours, cell)}: published {shown}, recomputed {ours.at(cell)}"
    named: Any = {"base": {"values"}, "surcharges": {"__all__": {"values"}}}
    rest = (guide.model_dump(mode="json", exclude=named) for guide in (published, recomputed))
    yield from in_data(next(rest), next(rest), "guide")


def in_rows(name: str, published: bytes, recomputed: bytes) -> Iterator[str]:
    if published == recomputed:
        return
    texts = [content.decode("utf-8-sig", errors="replace") for content in (published, recomputed)]
    delimiter = ";" if '";"' in texts[1].partition("\n")[0] else ","
    theirs, ours = (csv.reader(io.StringIO(text, newline=""), delimiter=delimiter) for text in texts)
    header: list[str] = []
    try:
        for number, (their_row, our_row) in enumerate(zip_longest(theirs, ours, fillvalue=list[str]()), 1):
            header = header or our_row
            if len(their_row) != len(our_row):
                yield f"{name}, row {number}: published {len(their_row)} cells, recomputed {len(our_row)}"
                return
            for column, *cells in zip(header, their_row, our_row, strict=True):
                yield from in_data(_value(cells[0]), _value(cells[1]), f"{name}, row {number}, {column}")
    except csv.Error as error:
        yield f"{name} cannot be read: {error}"


def _value(cell: str) -> float | str:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return cell


def _close(published: Any, recomputed: Any) -> bool:
    numbers = all(type(value) in (int, float) and abs(value) < 1e300 for value in (published, recomputed))
    return numbers and math.isclose(published, recomputed, rel_tol=1e-9, abs_tol=TOLERANCE)


def _shown(value: Any) -> str:
    return f"{value:.8g}" if isinstance(value, float) else str(value) if isinstance(value, int) else quoted(value)
