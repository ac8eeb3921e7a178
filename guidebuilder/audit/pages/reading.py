"""A PDF's text, from the glyphs that it draws. What a PDF says about its text can be a lie."""

import io
import logging
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.ttLib import TTFont
from pypdf import PageObject, PdfReader
from pypdf.generic import ContentStream, DictionaryObject

from guidebuilder.errors import quoted
from guidebuilder.report import fonts

MAX_PAGES = 2000
_FIGURES = "0123456789,.+−"
_ACTIVE = {"/OpenAction", "/AA", "/OCProperties", "/JavaScript", "/EmbeddedFiles"}

logging.getLogger("pypdf").addHandler(logging.NullHandler())


class UnlikeOursError(Exception):
    """The PDF does something that no document of ours does, and that could change what a reader sees."""


def read_text(pdf: bytes) -> list[list[str]]:
    """For each page, the pieces of text outside figures, in the order in which they are drawn."""
    reader = PdfReader(io.BytesIO(pdf))
    catalogue: Any = reader.root_object
    if len(reader.pages) > MAX_PAGES:
        raise UnlikeOursError(f"it has more than {MAX_PAGES:,} pages")
    if _ACTIVE & {*catalogue, *catalogue.get("/Names", DictionaryObject()).get_object()}:
        raise UnlikeOursError("it has scripts, layers or attachments")
    known: dict[int, _Font] = {}
    pages = []
    for number, page in enumerate(reader.pages, 1):
        try:
            _require_plain(page)
            pages.append(list(_pieces(page, known)))
        except UnlikeOursError as error:
            raise UnlikeOursError(f"page {number} {error}") from None
    return pages


def _require_plain(page: PageObject) -> None:
    for annotation in (reference.get_object() for reference in page.annotations or ()):
        field = annotation.get("/Parent", annotation).get_object()
        link = annotation.get("/Subtype") == "/Link" and not {"/AP", "/A"} & {*annotation}
        if not link and (annotation.get("/Subtype"), field.get("/FT")) != ("/Widget", "/Sig"):
            raise UnlikeOursError("has a note, stamp or form field on it")


def _pieces(page: PageObject, known: dict[int, "_Font"]) -> Iterator[str]:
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
        elif operator in (b"Do", b"INLINE IMAGE", b"sh", b"'", b'"'):
            raise UnlikeOursError("has something drawn on it that is no part of the document")
        elif operator in (b"Tj", b"TJ"):
            if font.idnum not in known:
                known[font.idnum] = _Font(font.get_object())
            parts = operands if operator == b"Tj" else operands[0]
            if codes := b"".join(getattr(part, "original_bytes", b"") for part in parts):
                yield known[font.idnum].text(codes)


class _Font:
    def __init__(self, font: Any) -> None:
        glyphs = font["/DescendantFonts"][0].get_object() if font.get("/Encoding") == "/Identity-H" else {}
        if glyphs.get("/CIDToGIDMap") != "/Identity":
            raise UnlikeOursError("has text in a foreign font")
        self._file = TTFont(io.BytesIO(glyphs["/FontDescriptor"]["/FontFile2"].get_data()))
        pairs = re.findall(r"<(\w{4})> <(\w*)>", font["/ToUnicode"].get_data().decode().partition("beginbfchar")[2])
        self._claims = {int(glyph, 16): bytes.fromhex(text).decode("utf-16-be") for glyph, text in pairs}
        self._character = cache(self._checked)

    def text(self, codes: bytes) -> str:
        return "".join(self._character(high * 256 + low) for high, low in zip(codes[::2], codes[1::2], strict=True))

    def _checked(self, glyph: int) -> str:
        claim, outline = self._claims.get(glyph, ""), _outline(self._file, self._file.getGlyphName(glyph))
        drawn = _our_figures().get(outline, "")
        as_figure = (claim and claim in _FIGURES) or drawn.isdigit()
        if (as_figure and drawn != claim) or (outline and not claim.strip()):
            raise UnlikeOursError(f"has a font that draws something else in place of {quoted(claim)}")
        return claim


@cache
def _our_figures() -> dict[tuple[Any, ...], str]:
    """The outline of each digit and sign in our fonts, in all its variants."""
    outlines = {}
    for path in fonts.FILES.values():
        with TTFont(path) as font:
            meanings = {font.getBestCmap()[ord(figure)]: figure for figure in _FIGURES}
            for name in font.getGlyphOrder():
                if figure := meanings.get(name.partition(".")[0]):
                    outlines[_outline(font, name)] = figure
    return outlines


def _outline(font: TTFont, name: str) -> tuple[Any, ...]:
    glyphs = font.getGlyphSet()
    glyphs[name].draw(pen := DecomposingRecordingPen(glyphs))
    return tuple(pen.value)
