"""What a PDF's signatures show about the file, whoever made them. Trust is judged elsewhere."""

import io
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any

from asn1crypto import cms
from asn1crypto import parser as asn1_parser
from cryptography.x509 import Certificate
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.fields import MDPPerm, enumerate_sig_fields
from pyhanko.sign.validation import DocumentSecurityStore
from pyhanko.sign.validation.status import SignatureCoverageLevel

from guidebuilder.seal.boxes import is_visible
from guidebuilder.seal.certificates import chain_of, from_asn1, is_root, signer_name
from guidebuilder.seal.envelopes import Envelope
from guidebuilder.seal.revisions import foreign_changes
from guidebuilder.seal.revocation import Revocations

MAX_PDF_BYTES = 200_000_000
_MAX_REVISIONS = 50
_MAX_ITEMS = 200
_PADES = "/ETSI.CAdES.detached"
_APPENDED = "something was appended after signing"

# They log a traceback for each finding that we go on to report.
for _library in ("pyhanko", "pyhanko_certvalidator"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Signature:
    """`stamps` are the time stamps on it and those later put on the whole document, the earliest first."""

    certificate: Certificate
    stamps: tuple[Envelope, ...]
    level: str

    @property
    def signer(self) -> str:
        return signer_name(self.certificate)


@dataclass(frozen=True)
class Signatures:
    """Of a broken file only `broken` is known. `loose_end`: the last signature is not the file's end."""

    signatures: tuple[Signature, ...] = ()
    broken: tuple[str, ...] = ()
    certificates: tuple[Certificate, ...] = ()
    revocations: Revocations = field(default_factory=Revocations)
    loose_end: bool = False


@lru_cache(maxsize=4)  # signing asks about each PDF several times
def inspect_signatures(pdf: bytes, unsigned_length: int | None = None) -> Signatures:
    """With `unsigned_length`, what follows that many bytes has to be signatures, the first one included."""
    try:
        reader = PdfFileReader(io.BytesIO(pdf), strict=False)
        faults = list(_form_faults(reader))
        faults = faults or [fault for one in reader.embedded_signatures for fault in _faults(one, pdf)]
        faults = faults or list(_later_changes(reader, pdf, unsigned_length))
        return Signatures(broken=tuple(dict.fromkeys(faults))) if faults else _described(reader, pdf)
    except Exception as error:  # a damaged PDF can fail anywhere in the parser
        return Signatures(broken=(f"its signature cannot be read ({type(error).__name__})",))


def _form_faults(reader: Any) -> Iterator[str]:
    """Anyone can add a field or a time stamp, so only a signature, whose signer is then judged, may show something."""
    if reader.xrefs.total_revisions > _MAX_REVISIONS:
        yield f"it has more than {_MAX_REVISIONS} revisions"
        return
    embedded = reader.embedded_signatures
    if len({one.signed_revision for one in embedded}) != len(list(enumerate_sig_fields(reader, filled_status=True))):
        yield "a field poses as a signature, or repeats another's"
    if any(_is_stamp(one) and is_visible(one.sig_field) for one in embedded):
        yield "a time stamp shows something on a page"


def _faults(embedded: Any, pdf: bytes) -> Iterator[str]:
    envelope, stamps = Envelope(embedded.signed_data), []
    if _is_stamp(embedded):
        stamps = [(envelope, embedded.compute_digest)]
    else:
        intact, valid = envelope.signs(embedded.compute_digest)
        if not intact:
            yield "it was changed after signing"
        elif not valid:
            yield "its signature was changed or does not match the signer's key"
        elif envelope.is_weak:
            yield "its signature rests on a digest that can be forged, such as SHA-1"
        stamps = list(envelope.time_stamps())
    if not all(stamp.stamps(digest) for stamp, digest in stamps):
        yield "its time stamp is forged, damaged or made for something else"
    if embedded.evaluate_signature_coverage() < SignatureCoverageLevel.ENTIRE_REVISION:
        yield "its signature leaves a part of the file out"
    elif not _fills_its_gap(embedded, pdf):
        yield "its signature was changed or does not match the signer's key"


def _fills_its_gap(embedded: Any, pdf: bytes) -> bool:
    """The unsigned gap holds the envelope in hexadecimal of one case, and then zeros."""
    _, start, end, _ = embedded.byte_range
    message = cms.ContentInfo.load(content := bytes(embedded.pkcs7_content))
    padding = content[asn1_parser.peek(content) :]
    gap = pdf[start:end]
    return message["content_type"].native == "signed_data" and not any(padding) and gap in (gap.lower(), gap.upper())


def _later_changes(reader: Any, pdf: bytes, unsigned_length: int | None) -> Iterator[str]:
    embedded, last = reader.embedded_signatures, reader.xrefs.total_revisions - 1
    if embedded and _end(embedded[-1]) < len(pdf):
        revision = embedded[-1].signed_revision
        before, after = (reader.get_historical_resolver(step) for step in (revision, last))
        ends_well = re.search(rb"startxref\s+\d+\s+%%EOF\r?\n?\Z", pdf[-64:])
        if revision == last or not ends_well or _stored(before) == _stored(after):
            yield _APPENDED
    states = {one.signed_revision: _end(one) for one in embedded}
    if unsigned_length is not None:
        earlier = PdfFileReader(io.BytesIO(pdf[:unsigned_length]), strict=False)
        states[earlier.xrefs.total_revisions - 1] = unsigned_length
    for revision, length in states.items():
        if revision < last:
            yield from (f"{change} in a later revision" for change in foreign_changes(pdf, reader, revision, length))
    signatures = [one for one in embedded if not _is_stamp(one)]
    if any(one.docmdp_level == MDPPerm.NO_CHANGES for one in signatures[:-1]):
        yield "an earlier signer forbade further signatures"


def _described(reader: Any, pdf: bytes) -> Signatures:
    embedded = reader.embedded_signatures
    certificates, revocations = _stored(reader)
    envelopes = [Envelope(one.signed_data) for one in embedded]
    for envelope in envelopes:
        certificates += [one for part in (envelope, *dict(envelope.time_stamps())) for one in part.carried]
        revocations += envelope.revocations()
    certificates = list(dict.fromkeys(certificates))
    if len(certificates) + len(revocations.crls) + len(revocations.responses) > _MAX_ITEMS:
        return Signatures(broken=(f"it has more than {_MAX_ITEMS} certificates and items of revocation data",))
    for certificate in certificates:
        _ = certificate.subject, certificate.issuer, certificate.extensions  # parsed on first use, which can fail
    at_end = [_is_stamp(one) for one in embedded if _end(one) == len(pdf)]
    signatures = []
    for index, (one, envelope) in enumerate(zip(embedded, envelopes, strict=True)):
        if not _is_stamp(one):
            later = [envelopes[step] for step in range(index, len(embedded)) if _is_stamp(embedded[step])]
            stamps = sorted([*dict(envelope.time_stamps()), *later], key=lambda stamp: stamp.time)
            level = _level(envelope, stamps, certificates, revocations, closed=at_end == [True])
            level = f"PAdES {level}" if one.sig_object["/SubFilter"] == _PADES else "PKCS#7, not PAdES"
            signatures.append(Signature(envelope.certificate, tuple(stamps), level))
    return Signatures(tuple(signatures), (), tuple(certificates), revocations, loose_end=at_end != [False])


def _level(
    signature: Envelope, stamps: Sequence[Envelope], known: Sequence[Certificate], data: Revocations, closed: bool
) -> str:
    """The baseline levels of ETSI EN 319 142-1. B-LT takes data on every certificate below a root."""
    if not stamps:
        return "B-B"
    chains = [chain_of(one.certificate, known) for one in (signature, stamps[0])]
    links = {link for chain in chains for link in pairwise(chain)}
    rooted = all(is_root(chain[-1]) for chain in chains)
    if not (links and rooted and all(data.clear(*link, stamps[0].time) for link in links)):
        return "B-T"
    return "B-LTA" if closed else "B-LT"


def _stored(document: Any) -> tuple[list[Certificate], Revocations]:
    if "/DSS" not in document.root:
        return [], Revocations()
    store = DocumentSecurityStore.read_dss(document)
    crls, responses = (tuple(one.get_object().data for one in kind) for kind in (store.crls, store.ocsps))
    return list(map(from_asn1, store.load_certs())), Revocations(crls, responses)


def _is_stamp(embedded: Any) -> bool:
    return bool(embedded.sig_object["/SubFilter"] == "/ETSI.RFC3161")


def _end(embedded: Any) -> int:
    return int(embedded.byte_range[2] + embedded.byte_range[3])
