"""A table as its file holds it: every cell is text, and nothing is interpreted yet."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from guidebuilder.arrays import Indices, Mask
from guidebuilder.errors import GuidebuilderError
from guidebuilder.spelling import fold

MAX_FILE_BYTES = 1_500_000_000
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 100_000_000
HEADER_SEARCH_ROWS = 50


@dataclass(frozen=True)
class Column:
    """`typed` marks cells that the file stores as numbers: their text has a point and is not in doubt."""

    text: pa.Array
    typed: Mask | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    spreadsheet_dates: bool = True


@dataclass(frozen=True)
class Cells:
    """`rows` numbers the rows as a spreadsheet would. `column` reads one column, when it is needed."""

    headers: Sequence[str]
    rows: Indices
    column: Callable[[int], Column]


@dataclass(frozen=True)
class Request:
    """What a reader is told about a file. `headers` are folded, and help to find the header row.

    `row` is what each row stands for.
    """

    name: str
    headers: Collection[str] = ()
    sheet: str | None = None
    delimiter: str | None = None
    row: str = "flat"

    def refusal(self, problem: str) -> GuidebuilderError:
        return GuidebuilderError(f"{self.name}: {problem}")

    def empty(self) -> GuidebuilderError:
        return self.refusal(f"is empty. It needs a header row, and below it one row for each {self.row}.")

    def require_size(self, rows: int, columns: int) -> None:
        for size, limit, what in (
            (rows, MAX_ROWS, "rows"),
            (columns, MAX_COLUMNS, "columns"),
            (rows * columns, MAX_CELLS, "cells"),
        ):
            if size > limit:
                raise self.refusal(f"has more than the limit of {limit:,} {what}. Delete what is not needed.")

    def matches(self, row: Sequence[object]) -> int:
        return len({header_key(str(cell)) for cell in row}.intersection(self.headers))

    def header_row(self, top: Sequence[Sequence[object]]) -> int:
        """The row with most of the wanted headers; among equals, the first that is too full for a title."""
        filled = [sum(bool(str(cell).strip()) for cell in row) for row in top[:HEADER_SEARCH_ROWS]]
        if not any(filled):
            raise self.empty()
        usual = np.median([count for count in filled if count])
        return max(range(len(filled)), key=lambda row: (self.matches(top[row]), filled[row] >= 0.9 * usual))


def unwrapped(text: pa.Array) -> pa.Array:
    """Cells without padding, leftover quotes, or the apostrophe by which spreadsheets mark text."""
    bare = pc.replace_substring_regex(pc.utf8_trim_whitespace(text), '^(?:"(.*)"|\'(.*))$', r"\1\2")
    return pc.utf8_trim_whitespace(bare)


def header_key(header: str) -> str:
    """Programs differ in how they join words: Gäste-WC, gäste_wc and Gäste.WC are one header."""
    return fold(re.sub(r"[-_.]", " ", header.strip().strip("\"'")))


def filled_rows(columns: Sequence[pa.Array], count: int) -> Mask:
    """Rows with anything in them. Most show that in the first column, so later ones see few rows."""
    empty = np.arange(count)
    for column in columns:
        if len(empty):
            lengths = pc.binary_length(pc.utf8_trim_whitespace(column.take(empty)))
            empty = empty[np.asarray(lengths) == 0]
    filled = np.ones(count, dtype=bool)
    filled[empty] = False
    return filled
