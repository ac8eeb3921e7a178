"""Makes PAdES signatures and time stamps. Each is appended, so what was there stays byte for byte."""

import io
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from asn1crypto.crl import CertificateList
from asn1crypto.ocsp import OCSPResponse
from cryptography.x509 import Certificate
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign.fields import SigFieldSpec, SigSeedSubFilter, enumerate_sig_fields
from pyhanko.sign.general import SigningError
from pyhanko.sign.signers import PdfSignatureMetadata, PdfSigner, PdfTimeStamper
from pyhanko.sign.validation import DocumentSecurityStore

from guidebuilder.errors import GuidebuilderError, refuse
from guidebuilder.report.fields import FIELDS
from guidebuilder.report.wording import wording
from guidebuilder.seal.block import block_style
from guidebuilder.seal.boxes import free_boxes
from guidebuilder.seal.certificates import to_asn1
from guidebuilder.seal.inspection import inspect_signatures
from guidebuilder.seal.keys import SigningKey
from guidebuilder.seal.proof import DIGEST, Proof


def sign_pdf(pdf: bytes, key: SigningKey) -> bytes:
    """In the first free box. Once the boxes are taken, a signature has no visible block."""
    writer = IncrementalPdfFileWriter(io.BytesIO(pdf), strict=False)
    _embed(writer, key.proof, [key.certificate], key.chain)
    free = [name for name in FIELDS if name in free_boxes(writer.prev)]
    name = free[0] if free else _unused_name(writer, "signature")
    hidden = None if free else SigFieldSpec(name, readable_field_name=_words(writer)["hidden_field"])
    metadata = PdfSignatureMetadata(name, DIGEST, subfilter=SigSeedSubFilter.PADES)
    style = block_style(key.certificate, _language(writer))
    with key.signer() as signer:
        maker = PdfSigner(metadata, signer, timestamper=key.proof.stamper, stamp_style=style, new_field_spec=hidden)
        try:
            return _checked(maker.sign_pdf(writer))
        except SigningError as error:
            raise GuidebuilderError(f"The PDF cannot be signed: {error}") from None


def stamp_pdf(pdf: bytes, proof: Proof) -> bytes:
    """A time stamp over the whole document, its signatures and their revocation data."""
    if proof.stamper is None:
        raise GuidebuilderError("Without a key, there is only a time stamp to add. Name a service with --timestamp.")
    found = inspect_signatures(pdf)
    if not found.signatures:
        raise GuidebuilderError("There is no signature to time-stamp yet. Name a key with --key or --token.")
    writer = IncrementalPdfFileWriter(io.BytesIO(pdf), strict=False)
    _embed(writer, proof, [signature.certificate for signature in found.signatures], found.certificates)
    name = _unused_name(writer, "time-stamp")
    maker = PdfTimeStamper(proof.stamper, name, readable_field_name=_words(writer)["stamp_field"])
    return _checked(maker.timestamp_pdf(writer, DIGEST))


def _embed(writer: Any, proof: Proof, signers: Sequence[Certificate], known: Iterable[Certificate]) -> None:
    """Before signing, so that the signature covers the whole file, this data included."""
    certificates, data = proof.gather(signers, known)
    if certificates:
        crls, responses = map(CertificateList.load, data.crls), map(OCSPResponse.load, data.responses)
        DocumentSecurityStore.supply_dss_in_writer(
            writer, None, certs=map(to_asn1, certificates), crls=crls, ocsps=responses
        )


def _checked(stream: Any) -> bytes:
    """A token can hold a certificate that is not its key's, and an earlier signer can have forbidden more."""
    pdf = bytes(stream.getvalue())
    refuse([f"The PDF would not be valid once signed: {fault}." for fault in inspect_signatures(pdf).broken])
    return pdf


def _unused_name(writer: Any, stem: str) -> str:
    taken = {name for name, _, _ in enumerate_sig_fields(writer)}
    return next(name for number in count(1) if (name := f"{stem}-{number}") not in taken)


def _language(writer: Any) -> str:
    return "en" if str(writer.root.get("/Lang", "")).startswith("en") else "de"


def _words(writer: Any) -> Any:
    return wording(_language(writer))["signature_block"]
