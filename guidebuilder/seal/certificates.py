"""What a certificate says of itself, and who issued it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime

from asn1crypto import x509 as asn1_x509
from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

TEST_UNIT = "guidebuilder test key"

_MIN_RSA_BITS = 2048
_SERVICES = {ExtendedKeyUsageOID.TIME_STAMPING, ExtendedKeyUsageOID.OCSP_SIGNING}


def to_asn1(certificate: x509.Certificate) -> asn1_x509.Certificate:
    return asn1_x509.Certificate.load(certificate.public_bytes(Encoding.DER))


def from_asn1(certificate: asn1_x509.Certificate) -> x509.Certificate:
    return x509.load_der_x509_certificate(certificate.dump())


def signer_name(certificate: x509.Certificate) -> str:
    parts = sorted(certificate.subject, key=lambda attribute: attribute.oid != NameOID.COMMON_NAME)
    return ", ".join(str(attribute.value) for attribute in parts)


def name_part(certificate: x509.Certificate, kind: x509.ObjectIdentifier) -> str:
    return ", ".join(str(attribute.value) for attribute in certificate.subject.get_attributes_for_oid(kind))


def is_test(certificate: x509.Certificate) -> bool:
    return name_part(certificate, NameOID.ORGANIZATIONAL_UNIT_NAME) == TEST_UNIT


def is_authority(certificate: x509.Certificate) -> bool:
    return bool(to_asn1(certificate).ca)


def may_stamp(certificate: x509.Certificate) -> bool:
    return ExtendedKeyUsageOID.TIME_STAMPING in _purposes(certificate)


def invalid_at(certificate: x509.Certificate, moment: datetime) -> Iterator[str]:
    first, last = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    if not first <= moment <= last:
        state = "has expired" if moment > last else "is not yet valid"
        yield f"the certificate {state} (it runs from {first:%Y-%m-%d} to {last:%Y-%m-%d})"


def unfit_for_signing(certificate: x509.Certificate, moment: datetime) -> Iterator[str]:
    yield from invalid_at(certificate, moment)
    for extension in certificate.extensions:
        usage = extension.value
        if isinstance(usage, x509.KeyUsage) and not (usage.digital_signature or usage.content_commitment):
            yield "the certificate's key usage does not allow signatures"
    if (purposes := _purposes(certificate)) and purposes <= _SERVICES:
        yield "the certificate's key usage is that of a service, not of a signer"
    if isinstance(key := certificate.public_key(), rsa.RSAPublicKey) and key.key_size < _MIN_RSA_BITS:
        yield f"the key has {key.key_size} bits, and it takes {_MIN_RSA_BITS} to be safe"


def issued(issuer: x509.Certificate, certificate: x509.Certificate) -> bool:
    with suppress(InvalidSignature, ValueError, TypeError, UnsupportedAlgorithm):
        certificate.verify_directly_issued_by(issuer)
        return True
    return False


def chain_of(certificate: x509.Certificate, known: Iterable[x509.Certificate]) -> list[x509.Certificate]:
    """The certificate, its issuer, and so on as far as they are known. This says nothing about trust."""
    chain, known = [certificate], list(known)
    while issuer := next((other for other in known if other not in chain and issued(other, chain[-1])), None):
        if is_root(chain[-1]):
            break
        chain.append(issuer)
    return chain


def is_root(certificate: x509.Certificate) -> bool:
    return certificate.subject == certificate.issuer


def _purposes(certificate: x509.Certificate) -> set[x509.ObjectIdentifier]:
    usages = (extension.value for extension in certificate.extensions)
    return {purpose for usage in usages if isinstance(usage, x509.ExtendedKeyUsage) for purpose in usage}
