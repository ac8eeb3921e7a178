"""A PDF's text, from the glyphs that it draws."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from pyhanko.pdf_utils.reader import PdfFileReader

from guidebuilder.audit.pages.glyphs import Font, UnlikeOursError
from guidebuilder.audit.pages.operations import name, operations, shown
from guidebuilder.seal.boxes import Box, box_of
from guidebuilder.seal.revisions import entry, pages

MAX_PAGES = 2000

_ONLY_IN_FIGURES = (b"Do", b"sh", b"c", b"v", b"y", b"'", b'"')
_OF_A_LINK = {"/Type", "/Subtype", "/Rect", "/BS", "/Dest", "/F", "/StructParent", "/Contents", "/P"}
_PLAIN_MARK = re.compile(rb"\s*/\w+\s*(?:<<\s*/MCID\s+\d+\s*>>\s*)?")
_ACTIVE = {"/OpenAction", "/AA", "/OCProperties", "/JavaScript", "/EmbeddedFiles"}


class Read(NamedTuple):
    """A page's pieces of text outside figures, in the order in which they are drawn, and its signature fields."""

    pieces: list[str]
    fields: list[Box]


def read_pages(pdf: bytes) -> list[Read]:
    catalogue: Any = PdfFileReader(io.BytesIO(pdf), strict=False).root
    sheets = [page.get_object() for page in islice(pages(catalogue.raw_get("/Pages")), MAX_PAGES + 1)]
    if len(sheets) > MAX_PAGES:
        raise UnlikeOursError(f"it has more than {MAX_PAGES:,} pages")
    if _ACTIVE & {*catalogue, *entry(catalogue, "/Names")}:
        raise UnlikeOursError("it has scripts, layers or attachments")
    known: dict[int, Font] = {}
    read = []
    for number, page in enumerate(sheets, 1):
        try:
            read.append(Read(list(_pieces(page, known)), list(_signature_fields(page))))
        except UnlikeOursError as error:
            raise UnlikeOursError(f"page {number} {error}") from None
    return read


def _signature_fields(page: Any) -> Iterator[Box]:
    for annotation in (reference.get_object() for reference in entry(page, "/Annots")):
        field, kind = annotation.get("/Parent", annotation).get_object(), annotation.get("/Subtype")
        if kind == "/Link" and {*annotation} <= _OF_A_LINK and annotation["/BS"] == {"/W": 0}:
            continue
        # A signature may show its block. A field that nobody has signed shows nothing.
        shows = "/AP" in annotation and annotation["/AP"]["/N"].data.strip()
        if (kind, field.get("/FT")) != ("/Widget", "/Sig") or "/MK" in annotation or (shows and "/V" not in field):
            raise UnlikeOursError("has a note, stamp or form field on it")
        yield box_of(annotation)


def _pieces(page: Any, known: dict[int, Font]) -> Iterator[str]:
    marks: list[str] = []
    font: Any = None
    saved = []
    for operands, operator in operations(page["/Contents"].data):
        if operator in (b"BMC", b"BDC"):
            marks.append(name(operands))
            if not _PLAIN_MARK.fullmatch(operands):
                raise UnlikeOursError("gives readers of its text other words than it prints")
        elif operator == b"EMC":
            marks.pop()
        elif operator == b"q":
            saved.append(font)
        elif operator == b"Q":
            font = saved.pop()
        elif operator == b"Tf":
            font = page["/Resources"]["/Font"].raw_get(name(operands))
        elif "/Figure" in marks:
            continue
        elif operator in _ONLY_IN_FIGURES:
            raise UnlikeOursError("has something drawn on it that is no part of the document")
        elif operator in (b"Tj", b"TJ"):
            if font.idnum not in known:
                known[font.idnum] = Font(font.get_object())
            if codes := shown(operands):
                yield known[font.idnum].text(codes)
