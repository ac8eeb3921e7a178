"""Where on a page a signature may stand."""

from typing import Any

import pypdfium2
from pyhanko.pdf_utils.generic import ArrayObject
from pyhanko.sign.fields import enumerate_sig_fields

Box = tuple[float, float, float, float]

_SLACK = 6  # points by which a box drawn by hand may miss


def free_boxes(document: Any) -> dict[str, Any]:
    """The unsigned fields by name, but for those that a signature was drawn over."""
    fields = _placed(document)
    return {name: field for name, field in fields.items() if "/V" not in field and not _hides_signature(field, fields)}


def covers_content(widget: Any, page: Any, earlier: Any, pdf: bytes, index: int) -> bool:
    """Whether a signature that was added to the `earlier` revision stands anywhere but on empty paper."""
    if not is_visible(widget):
        return False
    box = box_of(widget)
    if any(_page(field) == page.idnum and _inside(box, box_of(field)) for field in free_boxes(earlier).values()):
        return False
    with pypdfium2.PdfDocument(pdf) as document:
        drawn = [one.get_bounds() for one in document[index].get_objects(max_depth=1)]
    drawn += [box_of(field) for field in _placed(earlier).values() if "/V" in field and _page(field) == page.idnum]
    return any(overlap(box, other) for other in drawn)


def is_visible(field: Any) -> bool:
    widgets = [field, *(kid.get_object() for kid in field.get("/Kids", ArrayObject()).get_object())]
    boxes = [box_of(widget) for widget in widgets if "/Rect" in widget]
    return any(left < right and bottom < top for left, bottom, right, top in boxes)


def _placed(document: Any) -> dict[str, Any]:
    fields = {name: field.get_object() for name, _, field in enumerate_sig_fields(document)}
    return {name: field for name, field in fields.items() if "/P" in field and "/Rect" in field}


def _hides_signature(field: Any, fields: dict[str, Any]) -> bool:
    signed = [other for other in fields.values() if "/V" in other and _page(other) == _page(field)]
    return any(overlap(box_of(other), box_of(field)) for other in signed)


def _page(field: Any) -> int:
    return int(field.raw_get("/P").idnum)


def box_of(widget: Any) -> Box:
    x, y, other_x, other_y = map(float, widget["/Rect"])
    return min(x, other_x), min(y, other_y), max(x, other_x), max(y, other_y)


def overlap(one: Box, other: Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


def _inside(inner: Box, outer: Box) -> bool:
    return all(inner[edge] > outer[edge] - _SLACK and inner[edge + 2] < outer[edge + 2] + _SLACK for edge in (0, 1))
