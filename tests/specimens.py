"""Small PDFs and builds to sign, and forged ones."""

import io
import json
from dataclasses import replace
from functools import cache

from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import signers

from guidebuilder.report.document import Document, Imprint
from guidebuilder.seal import archive, folder


def page(body, imprint=None, **parts):
    """A document of ours with this HTML below its header."""
    empty = Document.of("page.html", "de", imprint or Imprint("Amt", {}), {})
    return replace(empty, html=empty.html.replace("</header>", f"</header>{body}"), **parts)


@cache
def small_build():
    """All that `sign` looks at in an archive. Its PDFs are unsigned, and have two pages."""
    members = {name: name.encode() for name in ("survey.csv", archive.GUIDE, archive.RESULTS)}
    members = resealed(members)
    imprint = Imprint("Amt", archive.digests(members))
    for name in archive.PDFS:
        document = page(f'<p>{name}</p><p style="break-before: page">9,41 €</p>', imprint)
        members[name] = replace(document, html=document.html.replace("</title>", "Mietspiegel</title>")).pdf()
    return members


def published(members, place):
    public = {name: members[name] for name in folder.PUBLIC_FILES if name in members}
    folder.publish(place, public, {"archive.zip": archive.pack(members), "flagged.csv": b"kept"}, False)
    return place


def contents(place):
    return {str(path.relative_to(place)): path.read_bytes() for path in place.rglob("*") if path.is_file()}


def resealed(members):
    return members | {archive.MANIFEST: archive.manifest(members)}


def with_json(members, name, edit):
    data = json.loads(members[name])
    edit(data)
    return members | {name: json.dumps(data).encode()}


def unsigned(pdf):
    return pdf[: pdf.index(b"%%EOF") + 6]


def edited(pdf, edit, key=None, field=None, **metadata):
    """A further revision as other software would write it, signed if there is a key."""
    writer = IncrementalPdfFileWriter(io.BytesIO(pdf))
    edit(writer)
    if key is None:
        writer.write(stream := io.BytesIO())
        return stream.getvalue()
    with key.signer() as signer:
        metadata = signers.PdfSignatureMetadata(field.sig_field_name if field else "signature-2", **metadata)
        return signers.sign_pdf(writer, metadata, signer, new_field_spec=field).getvalue()


def nothing(writer):
    pass


def replace_text(writer):
    reference = writer.find_page_for_modification(0)[0].get_object().raw_get("/Contents")
    writer.objects[0, reference.idnum] = generic.StreamObject(stream_data=b"0 0 99 99 re f")
