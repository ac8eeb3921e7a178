"""Were the PDFs made for this archive?"""

import io
import logging
import re
from collections.abc import Iterator, Mapping

from pypdf import PdfReader

from guidebuilder.audit.verdict import Check
from guidebuilder.seal import archive

logging.getLogger("pypdf").addHandler(logging.NullHandler())


def check_binding(pdfs: Mapping[str, bytes], members: Mapping[str, bytes]) -> Check:
    if not pdfs:
        return Check.skipped("binding", "there is no PDF")
    findings = (finding for name, pdf in pdfs.items() for finding in _binding_findings(name, pdf, members))
    return Check.of("binding", findings, "each PDF prints the digests of this manifest and this guide.json")


def _binding_findings(name: str, pdf: bytes, members: Mapping[str, bytes]) -> Iterator[str]:
    try:
        imprint = re.sub(r"\s", "", PdfReader(io.BytesIO(pdf)).pages[-1].extract_text())
    except Exception:  # a damaged PDF can fail anywhere in the parser
        yield f"{name}: its last page cannot be read"
        return
    for member in (archive.MANIFEST, archive.GUIDE):
        if member + archive.digest(members.get(member, b"")) not in imprint:
            yield f"{name}: it does not print the digest of this archive's {member}"
    if name in archive.PDFS and name not in imprint:
        yield f"{name}: it is another document under this name"
