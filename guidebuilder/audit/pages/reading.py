"""A PDF's text, from the glyphs that it draws."""

import io
import logging
from collections.abc import Iterator
from typing import Any, NamedTuple

from pypdf import PageObject, PdfReader
from pypdf.generic import ContentStream, DictionaryObject

from guidebuilder.audit.pages.glyphs import Font, UnlikeOursError

MAX_PAGES = 2000
Box = tuple[float, float, float, float]

_ONLY_IN_FIGURES = (b"Do", b"INLINE IMAGE", b"sh", b"c", b"v", b"y", b"'", b'"')
_OF_A_LINK = {"/Type", "/Subtype", "/Rect", "/BS", "/Dest", "/F", "/StructParent", "/Contents", "/P"}
_ACTIVE = {"/OpenAction", "/AA", "/OCProperties", "/JavaScript", "/EmbeddedFiles"}

logging.getLogger("pypdf").addHandler(logging.NullHandler())


class Read(NamedTuple):
    """A page's pieces of text outside figures, in the order in which they are drawn, and its signature fields."""

    pieces: list[str]
    fields: list[Box]


def read_pages(pdf: bytes) -> list[Read]:
    reader = PdfReader(io.BytesIO(pdf))
    catalogue: Any = reader.root_object
    if len(reader.pages) > MAX_PAGES:
        raise UnlikeOursError(f"it has more than {MAX_PAGES:,} pages")
    if _ACTIVE & {*catalogue, *catalogue.get("/Names", DictionaryObject()).get_object()}:
        raise UnlikeOursError("it has scripts, layers or attachments")
    known: dict[int, Font] = {}
    pages = []
    for number, page in enumerate(reader.pages, 1):
        try:
            pages.append(Read(list(_pieces(page, known)), list(_signature_fields(page))))
        except UnlikeOursError as error:
            raise UnlikeOursError(f"page {number} {error}") from None
    return pages


def _signature_fields(page: PageObject) -> Iterator[Box]:
    for annotation in (reference.get_object() for reference in page.annotations or ()):
        field, kind = annotation.get("/Parent", annotation).get_object(), annotation.get("/Subtype")
        if kind == "/Link" and {*annotation} <= _OF_A_LINK and annotation["/BS"] == {"/W": 0}:
            continue
        # A signature may show its block. A field that nobody has signed shows nothing.
        shows = "/AP" in annotation and annotation["/AP"]["/N"].get_data().strip()
        if (kind, field.get("/FT")) != ("/Widget", "/Sig") or "/MK" in annotation or (shows and "/V" not in field):
            raise UnlikeOursError("has a note, stamp or form field on it")
        left, right = sorted(map(float, annotation["/Rect"][::2]))
        bottom, top = sorted(map(float, annotation["/Rect"][1::2]))
        yield left, bottom, right, top


def _pieces(page: PageObject, known: dict[int, Font]) -> Iterator[str]:
    resources: Any = page["/Resources"]
    marks: list[str] = []
    font: Any = None
    saved = []
    for operands, operator in ContentStream(page.get_contents(), page.pdf).operations:
        if operator in (b"BMC", b"BDC"):
            marks.append(operands[0])
            if operands[1:] and set(operands[1]) - {"/MCID"}:
                raise UnlikeOursError("gives readers of its text other words than it prints")
        elif operator == b"EMC":
            marks.pop()
        elif operator == b"q":
            saved.append(font)
        elif operator == b"Q":
            font = saved.pop()
        elif operator == b"Tf":
            font = resources["/Font"].raw_get(operands[0])
        elif "/Figure" in marks:
            continue
        elif operator in _ONLY_IN_FIGURES:
            raise UnlikeOursError("has something drawn on it that is no part of the document")
        elif operator in (b"Tj", b"TJ"):
            if font.idnum not in known:
                known[font.idnum] = Font(font.get_object())
            parts = operands if operator == b"Tj" else operands[0]
            if codes := b"".join(getattr(part, "original_bytes", b"") for part in parts):
                yield known[font.idnum].text(codes)
