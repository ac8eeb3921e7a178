"""The street or zone directory, which the guide prints as the office supplies it (§ 19 Abs. 3 MsV)."""

from dataclasses import dataclass
from typing import Self

import pyarrow as pa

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
        request = Request(settings.file, set(map(header_key, settings.columns)), settings.sheet)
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
        rows = tuple(filter(any, zip(*(_words(cells.column(at).text) for at in chosen), strict=True)))
        if not rows or max(len(cell) for row in (heads, *rows) for cell in row) > MAX_CHARACTERS:
            raise request.refusal(f"a directory needs entries, each of at most {MAX_CHARACTERS} characters.")
        return cls(heads, rows)

    def to_csv(self) -> bytes:
        columns = (inert(pa.array(column)) for column in zip(*self.rows, strict=True))
        return csv_bytes(dict(zip(self.heads, columns, strict=True)))


def _words(cells: pa.Array) -> tuple[str, ...]:
    return tuple(" ".join((cell or "").split()) for cell in unwrapped(cells).to_pylist())
