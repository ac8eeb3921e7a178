"""Are the PDFs signed, by someone whom the auditor trusts, and for this archive?"""

import io
import logging
import re
from collections.abc import Iterator, Mapping, Sequence

from cryptography.x509 import Certificate
from pypdf import PdfReader

from guidebuilder.audit.verdict import Check
from guidebuilder.errors import listing
from guidebuilder.seal import archive
from guidebuilder.seal.signatures import inspect_signatures

logging.getLogger("pypdf").addHandler(logging.NullHandler())


def check_signatures(pdfs: Mapping[str, bytes], trusted: Sequence[Certificate]) -> Iterator[Check]:
    found = {name: inspect_signatures(pdf, trusted) for name, pdf in pdfs.items()}
    broken = [f"{name}: {fault}" for name, signatures in found.items() for fault in signatures.broken]
    unsigned = [name for name, signatures in found.items() if not signatures.signers and not signatures.broken]
    broken += [f"{name}: it is not signed" for name in unsigned]
    yield Check.of("signature", broken if pdfs else ["there is no PDF"], "each PDF's signature covers the whole file")

    signers = listing(dict.fromkeys(name for signatures in found.values() for name in signatures.signers))
    distrust = dict.fromkeys(fault for signatures in found.values() for fault in signatures.distrust)
    if broken or not pdfs:
        yield Check.skipped("signer", "it takes valid signatures to show who signed")
    elif not trusted:
        yield Check.skipped("signer", f"the signer claims to be {signers}; name a certificate with --trust")
    else:
        yield Check.of("signer", distrust, f"{signers}, for whom your certificate vouches")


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
