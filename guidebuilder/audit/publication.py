"""Is a guide the one that its publisher signed?"""

from collections.abc import Iterable
from pathlib import Path

from guidebuilder.audit.documents import prints_digest
from guidebuilder.audit.signatures import check_signatures
from guidebuilder.casework.provenance import Provenance
from guidebuilder.errors import GuidebuilderError
from guidebuilder.files import read_file
from guidebuilder.guide import Guide
from guidebuilder.seal import archive
from guidebuilder.seal.inspection import MAX_PDF_BYTES, inspect_signatures
from guidebuilder.seal.keys import load_certificates


def check_publication(guide: Guide, path: Path, trust: Iterable[Path], typed_in: bool) -> Provenance:
    pdf = read_file(path, MAX_PDF_BYTES)
    if b"%PDF-" not in pdf[:1024]:
        raise GuidebuilderError(f"{path}: is not a PDF. Name the guide as its publisher issued it.")
    trusted = [certificate for file in trust for certificate in load_certificates(file)]
    signature, signer = check_signatures({path.name: pdf}, trusted)
    found = inspect_signatures(pdf)
    return Provenance(
        file=path.name,
        digest=archive.digest(pdf),
        signature="intact" if signature.status == "passed" else "broken" if found.broken else "absent",
        signers=tuple(dict.fromkeys(one.signer for one in found.signatures)),
        trusted=None if signer.status == "skipped" else signer.status == "passed",
        names_guide=prints_digest(pdf, archive.GUIDE, guide.digest),
        typed_in=typed_in,
        findings=(*signature.findings, *signer.findings, *signer.remarks),
    )
