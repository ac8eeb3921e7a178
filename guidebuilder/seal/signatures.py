"""PAdES signatures: making them, and saying what one shows."""

import io
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from asn1crypto import cms as asn1_cms
from asn1crypto import keys as asn1_keys
from asn1crypto import parser as asn1_parser
from asn1crypto import x509 as asn1_x509
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign import signers
from pyhanko.sign.fields import SigSeedSubFilter
from pyhanko.sign.validation import validate_pdf_signature
from pyhanko.sign.validation.settings import KeyUsageConstraints
from pyhanko.sign.validation.status import SignatureCoverageLevel
from pyhanko_certvalidator import ValidationContext
from pyhanko_certvalidator.registry import SimpleCertificateStore

from guidebuilder.seal.keys import SigningKey, signer_name, unfit_for_signing

LEVEL = "PAdES B-B"

# They log a traceback for each finding that we go on to report.
for _library in ("pyhanko", "pyhanko_certvalidator"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Signatures:
    """What a PDF's signatures show. `broken` is about the file, and `distrust` about who signed it."""

    signers: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    distrust: tuple[str, ...] = ()


def sign_pdf(pdf: bytes, key: SigningKey) -> bytes:
    private = key.private.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())
    chain = SimpleCertificateStore()  # type: ignore[no-untyped-call]
    chain.register_multiple(map(_asn1, key.chain))
    signer = signers.SimpleSigner(_asn1(key.certificate), asn1_keys.PrivateKeyInfo.load(private), chain)
    metadata = signers.PdfSignatureMetadata(field_name="Signatur", subfilter=SigSeedSubFilter.PADES)
    signed = signers.sign_pdf(IncrementalPdfFileWriter(io.BytesIO(pdf)), metadata, signer)
    return bytes(signed.getvalue())


def inspect_signatures(pdf: bytes, trusted: Sequence[x509.Certificate]) -> Signatures:
    try:
        return _inspect(pdf, trusted)
    except Exception as error:  # a damaged PDF can fail anywhere in the parser
        return Signatures(broken=(f"its signature cannot be read ({type(error).__name__})",))


def _inspect(pdf: bytes, trusted: Sequence[x509.Certificate]) -> Signatures:
    embedded = PdfFileReader(io.BytesIO(pdf)).embedded_regular_signatures
    names, broken, distrust = [], [], []
    for signature in embedded:
        # An explicit list, even an empty one, keeps the system's own roots out.
        context = ValidationContext(trust_roots=list(map(_asn1, trusted)), allow_fetching=False)
        # Key usage is checked below: pyHanko by default refuses the usual "digital signature" certificate.
        status = validate_pdf_signature(
            signature,
            context,
            context,
            key_usage_settings=KeyUsageConstraints(key_usage=set()),
            skip_diff=True,
        )
        certificate = x509.load_der_x509_certificate(signature.signer_cert.dump())
        names.append(signer_name(certificate))
        if not status.intact:
            broken.append("it was changed after signing")
        elif not status.valid or _envelope_changed(signature, pdf):
            broken.append("its signature was changed or does not match the signer's key")
        elif status.coverage != SignatureCoverageLevel.ENTIRE_FILE:
            broken.append("something was appended after signing")
        faults = list(unfit_for_signing(certificate, datetime.now(UTC)))
        vouched = status.trusted or certificate in trusted
        if status.intact and status.valid and not vouched and not faults:
            faults.append("no trusted certificate vouches for this signer")
        distrust += [f"{names[-1]}: {fault}" for fault in faults]
    return Signatures(tuple(names), tuple(broken), tuple(distrust))


def _envelope_changed(signature: Any, pdf: bytes) -> bool:
    """A signature does not cover its own envelope. Each field there has one right value, and the rest is zeros."""
    _, start, end, _ = signature.sig_object["/ByteRange"]
    content = bytes(signature.pkcs7_content)
    content = content[: asn1_parser.peek(content)]
    written = content.hex().ljust(end - start - 2, "0")
    envelope = asn1_cms.ContentInfo.load(content)
    data, signer, certificate = envelope["content"], signature.signer_info, signature.signer_cert
    digest, method = signer["digest_algorithm"], signer["signature_algorithm"]
    carried = [x509.load_der_x509_certificate(choice.dump()) for choice in data["certificates"]]
    return not (
        pdf[start:end].decode() in (f"<{written}>", f"<{written.upper()}>")
        and envelope.copy().dump(force=True) == content
        and envelope["content_type"].native == "signed_data"
        and data["version"].native == signer["version"].native == "v1"
        and data["encap_content_info"]["content_type"].native == "data"
        and [algorithm.dump() for algorithm in data["digest_algorithms"]] == [digest.dump()]
        and digest["parameters"].native is None
        and (method["parameters"].native is None or method.signature_algo == "rsassa_pss")
        and method.hash_algo == digest["algorithm"].native
        and signer["sid"].chosen["issuer"].dump() == certificate.issuer.dump()
        and all(_belongs_to_chain(one, carried, certificate.dump()) for one in carried)
    )


def _belongs_to_chain(certificate: x509.Certificate, carried: list[x509.Certificate], signer: bytes) -> bool:
    """Whether a certificate is the signer's, or bears a valid signature of its issuer where that is carried."""
    issuers = [other for other in carried if other.subject == certificate.issuer]
    if certificate.public_bytes(Encoding.DER) == signer or not issuers:
        return True
    try:
        certificate.verify_directly_issued_by(issuers[0])
    except (InvalidSignature, ValueError):
        return False
    return True


def _asn1(certificate: x509.Certificate) -> asn1_x509.Certificate:
    return asn1_x509.Certificate.load(certificate.public_bytes(Encoding.DER))
