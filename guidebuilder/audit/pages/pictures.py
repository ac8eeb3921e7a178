"""Do a PDF's charts and logo look as they should? Both sides are rendered here, by the same program."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from scipy.ndimage import maximum_filter, minimum_filter

from guidebuilder.audit.pages.sight import Line, figures
from guidebuilder.errors import quoted
from guidebuilder.report.document import LOGO, Document

_SCALE = 3  # pixels to the point; a line may stand one pixel off
_SHADE = 32  # of 255, in each colour
_SIZE = 0.5  # points


def picture_findings(pdf: bytes, document: Document) -> Iterator[str]:
    """For a PDF in which `page_findings` finds nothing, so that it has the document's number of figures."""
    images = list(re.finditer(r'<img src="([^"]+)"[^>]*>', document.html))
    if not images:
        return
    # The pictures alone, in the elements that give them their size.
    body = "".join("<{0}>{1}</{0}>".format("header" if one[1] == LOGO else "figure", one[0]) for one in images)
    alone = replace(document, html=f"{document.html.partition('<body>')[0]}<body>{body}").pdf()
    with pdfium.PdfDocument(pdf) as found, pdfium.PdfDocument(alone) as true:
        for image, (page, box), (own_page, own) in zip(images, _places(found), _places(true), strict=True):
            size = _size(own)
            fits = np.abs(_size(box) - size).max() <= _SIZE
            if not (fits and _alike(_rendered(found, page, box, size), _rendered(true, own_page, own, size))):
                what = "logo" if image[1] == LOGO else f"chart {quoted(image[1].partition(':')[2])}"
                yield f"page {page + 1} shows something else than the archive's {what}"


def _places(document: Any) -> list[tuple[int, Line]]:
    places = []
    for number, page in enumerate(document):
        places += [(number, box) for box in figures(page.get_objects(max_depth=1))]
        page.close()
    return places


def _size(box: Line) -> Any:
    return np.array([box.right - box.left, box.top - box.bottom])


def _rendered(document: Any, number: int, box: Line, size: Any) -> Any:
    """From the picture's own corner, so that its place on the page changes no pixel."""
    width, height = np.round(size) - 0.1  # well within a pixel, as the size of the bitmap is rounded up
    page = document[number]
    page.set_cropbox(box.left, box.top - height, box.left + width, box.top)
    page.close()  # a page keeps its size while it is open
    return document[number].render(_SCALE).to_numpy().astype(np.int16)


def _alike(one: Any, other: Any) -> bool:
    if one.shape != other.shape:
        return False
    return bool(np.abs(one - other).max() <= _SHADE) or (_occurs_nearby(one, other) and _occurs_nearby(other, one))


def _occurs_nearby(pixels: Any, other: Any) -> bool:
    darkest, lightest = (extreme(other, (3, 3, 1)) for extreme in (minimum_filter, maximum_filter))
    return bool(((darkest - _SHADE <= pixels) & (pixels <= lightest + _SHADE)).all())
