"""The street or zone directory, which the guide prints as the office supplies it (§ 19 Abs. 3 MsV)."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self
from unicodedata import normalize

import pyarrow as pa

from guidebuilder.errors import GuidebuilderError, listing, quoted
from guidebuilder.spelling import code, level_index
from guidebuilder.study.publication import MAX_DIRECTORY_COLUMNS, DirectorySettings
from guidebuilder.survey.cells import Request, header_key, unwrapped
from guidebuilder.survey.files import read_cells
from guidebuilder.survey.read import find_column
from guidebuilder.survey.writing import csv_bytes, inert

MAX_ENTRIES = 20_000
MAX_CHARACTERS = 300


@dataclass(frozen=True)
class Directory:
    heads: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]

    @classmethod
    def read(cls, settings: DirectorySettings, content: bytes) -> Self:
        request = Request(settings.file, set(map(header_key, settings.columns)), settings.sheet, row="street or zone")
        cells = read_cells(content, request)
        if len(cells.rows) > MAX_ENTRIES:
            raise request.refusal(f"has more than the limit of {MAX_ENTRIES:,} entries. Join house numbers to ranges.")
        chosen = [find_column([header], cells, settings.file) or 0 for header in settings.columns]
        chosen = chosen or [at for at in range(len(cells.headers)) if any(_words(cells.column(at).text))]
        heads = _words(pa.array([cells.headers[at] for at in chosen]))
        if not 2 <= len(set(map(header_key, filter(None, heads)))) == len(heads) <= MAX_DIRECTORY_COLUMNS:
            raise request.refusal(
                f"a directory needs 2 to {MAX_DIRECTORY_COLUMNS} columns, each with a header of its own. "
                "Name those to be published as publication.directory.columns."
            )
        columns = [_mended(head, _words(cells.column(at).text)) for head, at in zip(heads, chosen, strict=True)]
        for head, column in zip(heads, columns, strict=True):
            if dates := [cell for cell in column if re.match(r"\d{4}-\d\d-\d\d", cell)]:
                raise request.refusal(
                    f"column {quoted(head)} has the date {dates[0]}, which may once have been house numbers. "
                    "Format the column as text, and type it again."
                )
        rows = tuple(filter(any, zip(*columns, strict=True)))
        if not rows or max(len(cell) for row in (heads, *rows) for cell in row) > MAX_CHARACTERS:
            raise request.refusal(f"a directory needs entries, each of at most {MAX_CHARACTERS} characters.")
        return cls(heads, rows)

    def require_levels(self, levels: Mapping[str, str]) -> None:
        """A column that mostly names the guide's location classes must name no other."""
        known = level_index(levels)
        for head, column in zip(self.heads, zip(*self.rows, strict=True), strict=True):
            foreign = [cell for cell in column if cell and code(cell) not in known]
            house_numbers = any(cell[0].isdigit() for cell in foreign)  # they can look like the classes' keys
            if foreign and not house_numbers and 2 * len(foreign) <= len(list(filter(None, column))):
                found = listing(map(quoted, dict.fromkeys(foreign)), 5)
                raise GuidebuilderError(
                    f"publication.directory: column {quoted(head)} has {found}, "
                    f"but the guide's classes are {listing(levels.values())}. Correct it."
                )

    def to_csv(self) -> bytes:
        columns = (inert(pa.array(column)) for column in zip(*self.rows, strict=True))
        return csv_bytes(dict(zip(self.heads, columns, strict=True)))


def _mended(head: str, column: tuple[str, ...]) -> tuple[str, ...]:
    """A spreadsheet drops a postcode's leading zero."""
    postcodes = header_key(head) in ("plz", "postleitzahl", "postcode")
    return tuple(cell.zfill(5) if postcodes and cell.isdigit() else cell for cell in column)


def _words(cells: pa.Array) -> tuple[str, ...]:
    return tuple(" ".join(normalize("NFC", cell or "").split()) for cell in unwrapped(cells).to_pylist())
