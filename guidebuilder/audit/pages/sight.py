"""Renders each page, to see that its text is visible and that nothing lies over or under it."""

import ctypes
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from guidebuilder.audit.pages.reading import UnlikeOursError
from guidebuilder.errors import quoted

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


def seen(pdf: bytes, texts: list[list[str]]) -> list[list[Line]]:
    pages = []
    with pdfium.PdfDocument(pdf) as document:
        for number, (page, pieces) in enumerate(zip(document, texts, strict=True), 1):
            if tuple(map(round, page.get_size())) != _A4 or page.get_rotation():
                raise UnlikeOursError(f"page {number} is not upright A4")
            objects = [(thing, _in_figure(thing)) for thing in page.get_objects(max_depth=1)]
            written = [thing for thing, figure in objects if thing.type == raw.FPDF_PAGEOBJ_TEXT and not figure]
            lines = [Line(text, *thing.get_bounds()) for text, thing in zip(pieces, written, strict=True)]
            pages.append([line for line in lines if line.text.strip()])
            for line in _obscured(page, written, pages[-1], objects):
                raise UnlikeOursError(f"page {number} hides or draws over {quoted(line.text)}")
    return pages


def _in_figure(thing: Any) -> bool:
    name, size = (raw.FPDF_WCHAR * 16)(), ctypes.c_ulong()
    for at in range(raw.FPDFPageObj_CountMarks(thing)):
        raw.FPDFPageObjMark_GetName(raw.FPDFPageObj_GetMark(thing, at), name, ctypes.sizeof(name), size)
        if bytes(name)[: size.value] == "Figure\0".encode("utf-16-le"):
            return True
    return False


def _obscured(page: Any, written: list[Any], lines: list[Line], objects: list[tuple[Any, bool]]) -> Iterator[Line]:
    digits = list(_digits(page, written))
    figures = np.array([thing.get_bounds() for thing, figure in objects if figure]).reshape(-1, 4)
    whole = _rendered(page)[..., _GREEN].astype(np.int16)
    _show(written, False)
    ground = _rendered(page)[..., _GREEN]
    _show((thing for thing, _ in objects), False)
    _show(written, True)
    ink = _rendered(page, fill_color=(0, 0, 0, 0), draw_annots=False)[..., _ALPHA]
    stands_out = np.abs(whole - ground) >= _CONTRAST
    lost = (ink > 230) & ~stands_out
    for line in (*lines, *digits):
        rows = slice(max(int((_A4[1] - line.top) * _SCALE), 0), max(int((_A4[1] - line.bottom) * _SCALE) + 1, 0))
        box = rows, slice(max(int(line.left * _SCALE), 0), max(int(line.right * _SCALE) + 1, 0))
        # A full stop is too small to stand out at this scale.
        faint = any(map(str.isalnum, line.text)) and not stands_out[box].any()
        if not ground[box].size or faint or lost[box].any() or np.ptp(ground[box]) > _EVEN:
            yield line
    # Figures are as wide as the page, so nothing in one may stand beside text.
    yield from (line for line in lines if ((figures[:, 1] < line.top) & (figures[:, 3] > line.bottom)).any())


def _digits(page: Any, written: list[Any]) -> Iterator[Line]:
    text, own = page.get_textpage(), {ctypes.addressof(thing.raw.contents) for thing in written}
    for at in range(text.count_chars()):
        if (character := chr(raw.FPDFText_GetUnicode(text, at))) in "0123456789":
            thing = raw.FPDFText_GetTextObject(text, at)
            if thing and ctypes.addressof(thing.contents) in own:
                yield Line(character, *text.get_charbox(at))


def _show(objects: Iterable[Any], shown: bool) -> None:
    for thing in objects:
        raw.FPDFPageObj_SetIsActive(thing, shown)


def _rendered(page: Any, **options: Any) -> Any:
    return page.render(_SCALE, force_bitmap_format=raw.FPDFBitmap_BGRA, **options).to_numpy().copy()
