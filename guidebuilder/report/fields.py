"""Empty signature fields in the boxes that a document reserves, for our signatures and those of card software."""

from typing import Any

import pydyf

from guidebuilder.report.wording import wording

FIELDS = ("signature-1", "signature-2")

_POINTS_PER_PIXEL = 0.75
_PRINTED = 4


def add_signature_fields(document: Any, pdf: Any) -> None:
    """Tagged here and not when signing, as a change to the tags would break an earlier signature."""

    def find(reference: bytes) -> Any:
        return pdf.objects[int(reference.split()[0])]

    def add(thing: Any) -> bytes:
        pdf.add_object(thing)
        return bytes(thing.reference)

    tree = find(pdf.catalog["StructTreeRoot"])
    parents, body = find(tree["ParentTree"])["Nums"], find(tree["K"][0])
    page, sheet = document.pages[-1], find(pdf.page_references[-1])
    fields = pydyf.Array()
    for number, name in enumerate((name for name in FIELDS if name in page.anchors), 1):
        left, top, right, bottom = page.anchors[name]
        box = [_POINTS_PER_PIXEL * edge for edge in (left, page.height - bottom, right, page.height - top)]
        blank = {"Type": "/XObject", "Subtype": "/Form", "BBox": pydyf.Array([0, 0, box[2] - box[0], box[3] - box[1]])}
        widget = {
            "Type": "/Annot",
            "Subtype": "/Widget",
            "FT": "/Sig",
            "T": pydyf.String(name),
            "TU": pydyf.String(wording(document.metadata.lang)["signature_block"]["field"].format(number=number)),
            "F": _PRINTED,
            "P": sheet.reference,
            "Rect": pydyf.Array(box),
            "AP": pydyf.Dictionary({"N": add(pydyf.Stream([], blank))}),
            "StructParent": len(parents) // 2,
        }
        fields.append(add(pydyf.Dictionary(widget)))
        content = pydyf.Dictionary({"Type": "/OBJR", "Obj": fields[-1], "Pg": sheet.reference})
        tag = {"Type": "/StructElem", "S": "/Form", "P": body.reference, "Pg": sheet.reference, "K": content}
        body["K"].append(add(pydyf.Dictionary(tag)))
        parents.extend([widget["StructParent"], body["K"][-1]])
    if fields:
        sheet.setdefault("Annots", pydyf.Array()).extend(fields)
        pdf.catalog["AcroForm"] = add(pydyf.Dictionary({"Fields": fields, "SigFlags": 1}))
