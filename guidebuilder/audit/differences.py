"""Names where a published result differs from its recomputation."""

import csv
import io
import math
from collections.abc import Iterator
from decimal import Decimal
from itertools import zip_longest
from typing import Any

from pydantic_core import to_jsonable_python

from guidebuilder.errors import quoted
from guidebuilder.guide import Classes, Guide, Table
from guidebuilder.guide.forms import decimals_of
from guidebuilder.guide.rounding import rounded
from guidebuilder.guide.tables import Cell
from guidebuilder.tabulate.rounding import Role

# Far below a cent, and far above what another processor or linear algebra library changes.
TOLERANCE = 1e-5


def in_data(published: Any, recomputed: Any, path: str, tolerance: float = TOLERANCE) -> Iterator[str]:
    if isinstance(published, dict) and isinstance(recomputed, dict):
        for key in published | recomputed:
            if key in published and key in recomputed:
                yield from in_data(published[key], recomputed[key], f"{path}.{key}", tolerance)
            else:
                yield f"{path}: {quoted(key)} is only {'published' if key in published else 'recomputed'}"
    elif isinstance(published, list) and isinstance(recomputed, list):
        if len(published) != len(recomputed):
            yield f"{path}: published {len(published)} entries, recomputed {len(recomputed)}"
            return
        for number, pair in enumerate(zip(published, recomputed, strict=True), 1):
            yield from in_data(pair[0], pair[1], f"{path}[{number}]", tolerance)
    elif published != recomputed and not _close(published, recomputed, tolerance):
        yield f"{path}: published {_shown(published)}, recomputed {_shown(recomputed)}"


def in_records(published: Any, recomputed: Any, path: str) -> Iterator[str]:
    return in_data(to_jsonable_python(published), to_jsonable_python(recomputed), path)


def tables_by_role(guide: Guide) -> dict[tuple[Role, tuple[str, ...]], Table]:
    return {(role, table.features): table for role, table in _with_roles(guide)}


def _with_roles(guide: Guide) -> Iterator[tuple[Role, Table]]:
    yield "base", guide.base
    yield from (("surcharge", table) for table in guide.surcharges)
    yield from (("lower", guide.span.lower), ("upper", guide.span.upper))


def cell_name(guide: Guide, role: Role, table: Table, cell: Cell) -> str:
    end = f"{role} end of the span" * (role in ("lower", "upper"))
    return ", ".join(filter(None, (end, guide.labels.cell(table, cell))))


def in_guide(published: Guide, recomputed: Guide) -> Iterator[str]:
    """Table values are compared exactly, and named by their cell. All else is named by its key."""
    yield from _in_cells(published, recomputed)
    values = {"values"}
    named: Any = {"base": values, "surcharges": {"__all__": values}, "span": {"lower": values, "upper": values}}
    if [table.axes for table in published.all_tables] != [table.axes for table in recomputed.all_tables]:
        named = None
    rest = (guide.model_dump(mode="json", exclude=named) for guide in (published, recomputed))
    yield from in_data(next(rest), next(rest), "guide", tolerance=0)


def _in_cells(published: Guide, recomputed: Guide) -> Iterator[str]:
    """Where the classes have moved, a published cell is set against the value for a flat at its start."""
    for (role, table), (_, own) in zip(_with_roles(published), _with_roles(recomputed), strict=False):
        for cell in table.cells() if table.features == own.features else ():
            place = cell if table.axes == own.axes else _at_start(table, cell, own)
            if place is not None:
                yield from _in_value(cell_name(published, role, table, cell), table.at(cell), own.at(place), own)


def _at_start(table: Table, cell: Cell, other: Table) -> Cell | None:
    flat = {
        axis.feature: (axis.starts if isinstance(axis, Classes) else axis.answers)[at]
        for axis, at in zip(table.axes, cell, strict=True)
    }
    return other.locate(flat) if all(axis.index(flat[axis.feature]) is not None for axis in other.axes) else None


def _in_value(name: str, published: Decimal | None, recomputed: Decimal | None, table: Table) -> Iterator[str]:
    if published != recomputed:
        theirs, ours = (
            "no value" if v is None else rounded(v, decimals_of(v, table.unit)) for v in (published, recomputed)
        )
        yield f"{name}: published {theirs}, recomputed {ours}"


def in_text(name: str, published: bytes, recomputed: bytes) -> Iterator[str]:
    """The first line that differs."""
    if published != recomputed:
        lines = zip_longest(io.BytesIO(published), io.BytesIO(recomputed), fillvalue=b"")
        number, pair = next((number, pair) for number, pair in enumerate(lines, 1) if pair[0] != pair[1])
        theirs, ours = (quoted(line[:500].decode(errors="replace").rstrip("\n")) for line in pair)
        yield f"{name} is not the one that a build writes: line {number} is {theirs}, and should be {ours}"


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


def _close(published: Any, recomputed: Any, tolerance: float) -> bool:
    numbers = all(type(value) in (int, float) and abs(value) < 1e300 for value in (published, recomputed))
    return numbers and math.isclose(published, recomputed, rel_tol=1e-9, abs_tol=tolerance)


def _shown(value: Any) -> str:
    return f"{value:.8g}" if isinstance(value, float) else str(value) if isinstance(value, int) else quoted(value)
