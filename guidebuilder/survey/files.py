"""Chooses the reader for a file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import PurePath

from guidebuilder.errors import GuidebuilderError, listing, quoted
from guidebuilder.survey.cells import Cells, Column, Request

_READERS = {
    (".csv", ".tsv", ".tab", ".txt", ".dat", ".raw", ".asc", ""): ("delimited", "read_delimited"),
    (".xlsx", ".xlsm", ".ods"): ("workbook", "read_workbook"),
    (".sav", ".zsav"): ("datasets", "read_spss"),
    (".dta",): ("datasets", "read_stata"),
    (".parquet",): ("datasets", "read_parquet"),
    (".rda", ".rdata", ".rds"): ("datasets", "read_r"),
}


def read_cells(content: bytes, request: Request) -> Cells:
    suffix = PurePath(request.name).suffix.lower()
    found = [reader for suffixes, reader in _READERS.items() if suffix in suffixes]
    if not found:
        known = listing((suffixes[0] for suffixes in _READERS), last="or")
        raise request.refusal(f"files that end in {suffix} cannot be read. Save it as {known}.")
    module, function = found[0]
    read: Callable[[bytes, Request], Cells] = getattr(import_module(f"{__package__}.{module}"), function)
    with _damage_refused(request, suffix):
        cells = read(content, request)
    if not len(cells.rows):
        raise request.refusal("has no rows below its header.")

    def column(index: int) -> Column:
        with _damage_refused(request, suffix):
            return cells.column(index)

    return replace(cells, column=column)


@contextmanager
def _damage_refused(request: Request, suffix: str) -> Iterator[None]:
    """The libraries answer a damaged file with every kind of exception, Rust's panics among them."""
    try:
        yield
    except (GuidebuilderError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise request.refusal(
            f"cannot be read as a {suffix or 'text'} file: {quoted(error)}. It may be damaged, protected by "
            "a password or of another type. Export it again."
        ) from error
