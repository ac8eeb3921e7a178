"""Reads a font's glyphs by their shape. What a PDF says they mean can be a lie."""

import io
import re
from collections import defaultdict
from functools import cache
from typing import Any

from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.ttLib import TTFont

from guidebuilder.errors import quoted
from guidebuilder.report import fonts

_Outline = tuple[Any, ...]
_DRAWN_AS = {"\u2010": "-", "\u2011": "-\u2010"}  # where a font lacks the character


class UnlikeOursError(Exception):
    """The PDF does something that no document of ours does, and that could change what a reader sees."""


class Font:
    def __init__(self, font: Any) -> None:
        glyphs = font["/DescendantFonts"][0].get_object() if font.get("/Encoding") == "/Identity-H" else {}
        if glyphs.get("/CIDToGIDMap") != "/Identity":
            raise UnlikeOursError("has text in a foreign font")
        self._file = TTFont(io.BytesIO(glyphs["/FontDescriptor"]["/FontFile2"].data))
        pairs = re.findall(r"<(\w{4})> <(\w*)>", font["/ToUnicode"].data.decode().partition("beginbfchar")[2])
        self._claims = {int(glyph, 16): bytes.fromhex(text).decode("utf-16-be") for glyph, text in pairs}
        self._character = cache(self._checked)

    def text(self, codes: bytes) -> str:
        return "".join(self._character(high * 256 + low) for high, low in zip(codes[::2], codes[1::2], strict=True))

    def _checked(self, glyph: int) -> str:
        claim, outline = self._claims.get(glyph, ""), _outline(self._file, self._file.getGlyphName(glyph))
        character = claim.replace("\u00ad", "").strip()
        if outline not in (_our_outlines(character) if character else {()}):
            raise UnlikeOursError(f"has a font that draws something else in place of {quoted(claim)}")
        return claim


@cache
def _our_outlines(character: str) -> set[_Outline]:
    """In each of our fonts, and in all its variants, such as digits of equal width."""
    codes = [ord(one) for one in character + _DRAWN_AS.get(character, "")] if len(character) == 1 else []
    return {
        _outline(font, name)
        for font, variants in _our_fonts()
        for code in codes
        for name in variants.get(font.getBestCmap().get(code, "").partition(".")[0] or None, ())
    }


@cache
def _our_fonts() -> list[tuple[TTFont, dict[str | None, list[str]]]]:
    found = []
    for path in fonts.FILES.values():
        font, variants = TTFont(io.BytesIO(path.read_bytes())), defaultdict[str | None, list[str]](list)
        for name in font.getGlyphOrder():
            variants[name.partition(".")[0]].append(name)
        found.append((font, dict(variants)))
    return found


def _outline(font: TTFont, name: str) -> _Outline:
    glyphs = font.getGlyphSet()
    glyphs[name].draw(pen := DecomposingRecordingPen(glyphs))
    return tuple(pen.value)
