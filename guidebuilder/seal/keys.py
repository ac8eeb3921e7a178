"""Signing keys and trusted certificates."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import pkcs12
from cryptography.x509.oid import NameOID

from guidebuilder.errors import GuidebuilderError, read_file, refuse

PASSPHRASE_VARIABLE = "GUIDEBUILDER_KEY_PASSPHRASE"
_TEST_UNIT = "guidebuilder test key"
_MAX_BYTES = 5_000_000


class PassphraseError(GuidebuilderError):
    """The key file did not open."""


@dataclass(frozen=True)
class SigningKey:
    private: rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey = field(repr=False)
    certificate: x509.Certificate
    chain: tuple[x509.Certificate, ...] = ()

    @classmethod
    def load(cls, path: Path, passphrase: str | None = None) -> Self:
        content = read_file(path, _MAX_BYTES)
        passphrase = os.environ.get(PASSPHRASE_VARIABLE) if passphrase is None else passphrase
        try:
            private, certificate, chain = pkcs12.load_key_and_certificates(content, (passphrase or "").encode() or None)
        except ValueError:
            raise PassphraseError(
                f"{path}: the passphrase is wrong or missing, or this is not a PKCS#12 file (.p12, .pfx). "
                f"Type the passphrase when asked, or put it in {PASSPHRASE_VARIABLE}."
            ) from None
        if not isinstance(private, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey) or certificate is None:
            raise GuidebuilderError(f"{path}: must hold an RSA or elliptic-curve key and its certificate.")
        refuse([f"{path}: {fault}. Use another key." for fault in unfit_for_signing(certificate, datetime.now(UTC))])
        return cls(private, certificate, tuple(chain))

    @classmethod
    def throwaway(cls, name: str) -> Self:
        """A self-signed key that vouches for nobody. Documents signed with it say so on every page."""
        private = ec.generate_private_key(ec.SECP256R1())
        subject = x509.Name(
            [
                x509.NameAttribute(NameOID.COMMON_NAME, name),
                x509.NameAttribute(NameOID.ORGANIZATIONAL_UNIT_NAME, _TEST_UNIT),
            ]
        )
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            subject,
            subject,
            private.public_key(),
            x509.random_serial_number(),
            now - timedelta(1),
            now + timedelta(3650),
        )
        return cls(private, builder.sign(private, hashes.SHA256()))

    @property
    def name(self) -> str:
        return signer_name(self.certificate)

    @property
    def is_test(self) -> bool:
        units = self.certificate.subject.get_attributes_for_oid(NameOID.ORGANIZATIONAL_UNIT_NAME)
        return any(unit.value == _TEST_UNIT for unit in units)

    @property
    def certificate_pem(self) -> bytes:
        return self.certificate.public_bytes(serialization.Encoding.PEM)


def signer_name(certificate: x509.Certificate) -> str:
    return ", ".join(str(attribute.value) for attribute in certificate.subject)


def unfit_for_signing(certificate: x509.Certificate, moment: datetime) -> Iterator[str]:
    first, last = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    if not first <= moment <= last:
        state = "has expired" if moment > last else "is not yet valid"
        yield f"the certificate {state} (it runs from {first:%Y-%m-%d} to {last:%Y-%m-%d})"
    for extension in certificate.extensions:
        usage = extension.value
        if isinstance(usage, x509.KeyUsage) and not (usage.digital_signature or usage.content_commitment):
            yield "the certificate's key usage does not allow signatures"


def load_certificates(path: Path) -> list[x509.Certificate]:
    content = read_file(path, _MAX_BYTES)
    try:
        if b"-----BEGIN" in content:
            return x509.load_pem_x509_certificates(content)
        return [x509.load_der_x509_certificate(content)]
    except ValueError:
        raise GuidebuilderError(f"{path}: is not a certificate (.pem or .cer). Ask the office for it.") from None
