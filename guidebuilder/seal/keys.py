"""Signing keys and trusted certificates."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from asn1crypto.keys import PrivateKeyInfo
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, pkcs12
from cryptography.x509.oid import NameOID
from pyhanko.sign.signers import Signer, SimpleSigner
from pyhanko_certvalidator.registry import SimpleCertificateStore

from guidebuilder.errors import GuidebuilderError, refuse
from guidebuilder.files import read_file
from guidebuilder.seal.certificates import TEST_UNIT, chain_of, is_test, signer_name, to_asn1, unfit_for_signing
from guidebuilder.seal.proof import Proof
from guidebuilder.seal.tokens import PIN_VARIABLE, Token

PASSPHRASE_VARIABLE = "GUIDEBUILDER_KEY_PASSPHRASE"
_MAX_BYTES = 5_000_000

_Private = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey | Token


class PassphraseError(GuidebuilderError):
    """The key file did not open."""


@dataclass(frozen=True)
class SigningKey:
    """A key, and the proof that goes with each of its signatures."""

    private: _Private = field(repr=False)
    certificate: x509.Certificate
    chain: tuple[x509.Certificate, ...] = ()
    proof: Proof = field(default_factory=Proof)

    @classmethod
    def load(cls, path: str | Path, passphrase: str | None = None, proof: Proof | None = None) -> Self:
        content = read_file(Path(path), _MAX_BYTES)
        passphrase = os.environ.get(PASSPHRASE_VARIABLE) if passphrase is None else passphrase
        if not content.startswith(b"\x30"):
            raise GuidebuilderError(f"{path}: is not a PKCS#12 file (.p12, .pfx) with a key and its certificate.")
        try:
            private, certificate, chain = pkcs12.load_key_and_certificates(content, (passphrase or "").encode() or None)
        except (ValueError, UnsupportedAlgorithm):
            raise PassphraseError(
                f"{path}: the passphrase is wrong or missing, or this is not a PKCS#12 file (.p12, .pfx). "
                f"Type the passphrase when asked, or put it in {PASSPHRASE_VARIABLE}."
            ) from None
        if not isinstance(private, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey) or certificate is None:
            raise GuidebuilderError(f"{path}: must hold an RSA or elliptic-curve key and its certificate.")
        return cls._checked(path, private, certificate, chain, proof or Proof())

    @classmethod
    def from_token(
        cls,
        module: str | Path,
        pin: str | None = None,
        proof: Proof | None = None,
        *,
        label: str | None = None,
        key_label: str | None = None,
    ) -> Self:
        """`module` is the token's PKCS#11 library. The labels are needed only where there is a choice."""
        token = Token(Path(module), label, key_label, os.environ.get(PIN_VARIABLE) if pin is None else pin)
        return cls._checked(module, token, *token.certificates(), proof or Proof())

    @classmethod
    def of(cls, key: "str | Path | SigningKey", passphrase: str | None = None) -> "SigningKey":
        return key if isinstance(key, SigningKey) else cls.load(key, passphrase)

    @classmethod
    def _checked(
        cls,
        source: object,
        private: _Private,
        certificate: x509.Certificate,
        others: list[x509.Certificate],
        proof: Proof,
    ) -> Self:
        """Whatever could stop a signature is tried now, and not at the end of a long build."""
        refuse([f"{source}: {fault}. Use another key." for fault in unfit_for_signing(certificate, datetime.now(UTC))])
        issuers = chain_of(certificate, [*others, *proof.chain])[1:]
        proof.gather([certificate], issuers)
        return cls(private, certificate, tuple(issuers), proof)

    @classmethod
    def throwaway(cls, name: str) -> Self:
        """A self-signed key that vouches for nobody. Documents signed with it say so on every page."""
        private = ec.generate_private_key(ec.SECP256R1())
        subject = x509.Name(
            [
                x509.NameAttribute(NameOID.COMMON_NAME, name),
                x509.NameAttribute(NameOID.ORGANIZATIONAL_UNIT_NAME, TEST_UNIT),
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
        return is_test(self.certificate)

    @property
    def certificate_pem(self) -> bytes:
        return self.certificate.public_bytes(Encoding.PEM)

    @contextmanager
    def signer(self) -> Iterator[Signer]:
        if isinstance(self.private, Token):
            with self.private.signer(self.certificate, self.chain) as signer:
                yield signer
        else:
            private = PrivateKeyInfo.load(self.private.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption()))
            issuers = SimpleCertificateStore.from_certs(map(to_asn1, self.chain))  # type: ignore[no-untyped-call]
            yield SimpleSigner(to_asn1(self.certificate), private, issuers)


def load_certificates(path: Path) -> list[x509.Certificate]:
    content = read_file(path, _MAX_BYTES)
    try:
        if b"-----BEGIN" in content:
            return x509.load_pem_x509_certificates(content)
        return [x509.load_der_x509_certificate(content)]
    except ValueError:
        raise GuidebuilderError(f"{path}: is not a certificate (.pem or .cer). Ask the office for it.") from None
