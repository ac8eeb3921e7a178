"""Renders each page, to see that its text is visible and that nothing lies over or under it."""

import ctypes
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any, NamedTuple

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from guidebuilder.audit.pages.glyphs import UnlikeOursError
from guidebuilder.audit.pages.reading import Read
from guidebuilder.errors import quoted
from guidebuilder.seal.boxes import overlap

FIGURE = "(a figure)"

_A4 = (595, 842)
_SCALE = 1.5
_GREEN, _ALPHA = 1, 3  # green carries most of what the eye sees as light
_CONTRAST, _EVEN = 40, 12  # of 255 greys


class Line(NamedTuple):
    """A piece of text, and its box in points from the page's bottom left."""

    text: str
    left: float
    bottom: float
    right: float
    top: float


def seen(pdf: bytes, read: list[Read]) -> list[list[Line]]:
    """Each page's text, and in its place each figure, as the text FIGURE."""
    pages = []
    with pdfium.PdfDocument(pdf) as document:
        for number, (page, found) in enumerate(zip(document, read, strict=True), 1):
            try:
                pages.append(_lines(page, found))
            except UnlikeOursError as error:
                raise UnlikeOursError(f"page {number} {error}") from None
    return pages


def _lines(page: Any, found: Read) -> list[Line]:
    if tuple(map(round, page.get_size())) != _A4 or page.get_rotation():
        raise UnlikeOursError("is not upright A4")
    objects = list(page.get_objects(max_depth=1))
    written = [thing for thing in objects if thing.type == raw.FPDF_PAGEOBJ_TEXT and not _in_figure(thing)]
    if len(written) != len(found.pieces):
        raise UnlikeOursError("has text that not every program would show")
    pairs = zip(found.pieces, written, strict=True)
    text = [Line(piece, *thing.get_bounds()) for piece, thing in pairs if piece.strip()]
    lines, covers = list(text), list(found.fields)
    for figure in figures(objects):
        if any(overlap(figure[1:], field) for field in found.fields):
            raise UnlikeOursError("has a signature field over a figure")
        # Figures are as wide as the page, so nothing in one may stand beside text.
        covers.append((0, figure.bottom, _A4[0], figure.top))
        below = next((at for at, line in enumerate(lines) if line.top < figure.top), len(lines))
        lines.insert(below, Line(FIGURE, *covers[-1]))
    covered = (line for line in text if any(overlap(line[1:], box) for box in covers))
    for line in chain(covered, _obscured(page, objects, written, [*text, *_digits(page, written)])):
        raise UnlikeOursError(f"hides or draws over {quoted(line.text)}")
    return lines


def figures(objects: Iterable[Any]) -> Iterator[Line]:
    """Where the charts and logos among a page's objects stand."""
    for _, parts in groupby(filter(_in_figure, objects), raw.FPDFPageObj_GetMarkedContentID):
        left, bottom, right, top = zip(*(part.get_bounds() for part in parts), strict=True)
        yield Line(FIGURE, min(left), min(bottom), max(right), max(top))


def _in_figure(thing: Any) -> bool:
    name, size = (raw.FPDF_WCHAR * 16)(), ctypes.c_ulong()
    for at in range(raw.FPDFPageObj_CountMarks(thing)):
        raw.FPDFPageObjMark_GetName(raw.FPDFPageObj_GetMark(thing, at), name, ctypes.sizeof(name), size)
        if bytes(name)[: size.value] == "Figure\0".encode("utf-16-le"):
            return True
    return False


def _obscured(page: Any, objects: list[Any], written: list[Any], lines: list[Line]) -> Iterator[Line]:
    whole = _rendered(page)[..., _GREEN].astype(np.int16)
    _show(written, False)
    ground = _rendered(page)[..., _GREEN]
    _show(objects, False)
    _show(written, True)
    ink = _rendered(page, fill_color=(0, 0, 0, 0), draw_annots=False)[..., _ALPHA]
    stands_out = np.abs(whole - ground) >= _CONTRAST
    lost = (ink > 230) & ~stands_out
    for line in lines:
        rows = slice(max(int((_A4[1] - line.top) * _SCALE), 0), max(int((_A4[1] - line.bottom) * _SCALE) + 1, 0))
        box = rows, slice(max(int(line.left * _SCALE), 0), max(int(line.right * _SCALE) + 1, 0))
        # A full stop is too small to stand out at this scale.
        faint = any(map(str.isalnum, line.text)) and not stands_out[box].any()
        if not ground[box].size or faint or lost[box].any() or np.ptp(ground[box]) > _EVEN:
            yield line


def _digits(page: Any, written: list[Any]) -> Iterator[Line]:
    """Each with a box of its own. All characters of a piece of text must follow each other from left to right."""
    text = page.get_textpage()
    reached = {ctypes.addressof(thing.raw.contents): -1.0 for thing in written}
    for at in range(text.count_chars()):
        character, thing = chr(raw.FPDFText_GetUnicode(text, at)), raw.FPDFText_GetTextObject(text, at)
        if thing and (piece := ctypes.addressof(thing.contents)) in reached and not character.isspace():
            box = Line(character, *text.get_charbox(at))
            if (middle := (box.left + box.right) / 2) < reached[piece]:
                raise UnlikeOursError(f"has moved {quoted(character)} before the characters that it should follow")
            reached[piece] = middle
            if character.isdigit():
                yield box


def _show(objects: Iterable[Any], shown: bool) -> None:
    for thing in objects:
        raw.FPDFPageObj_SetIsActive(thing, shown)


def _rendered(page: Any, **options: Any) -> Any:
    return page.render(_SCALE, force_bitmap_format=raw.FPDFBitmap_BGRA, **options).to_numpy().copy()
