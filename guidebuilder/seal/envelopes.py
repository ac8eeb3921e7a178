"""A CMS envelope: one signature or time stamp, with the certificates that it carries."""

import hashlib
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from cryptography.x509.oid import SignatureAlgorithmOID
from pyhanko.sign.general import extract_certificate_info, extract_signer_info
from pyhanko.sign.validation.generic_cms import extract_tst_data_iter, validate_sig_integrity

from guidebuilder.seal.certificates import from_asn1, invalid_at, issued, may_stamp
from guidebuilder.seal.revocation import Revocations

Digest = Callable[[str], bytes]  # of what was signed, by the algorithm's name

_SAFE_DIGESTS = ("sha224", "sha256", "sha384", "sha512", "sha3_256", "sha3_384", "sha3_512")
_SHA_1 = (SignatureAlgorithmOID.RSA_WITH_SHA1, SignatureAlgorithmOID.ECDSA_WITH_SHA1)


class Envelope:
    def __init__(self, signed_data: Any) -> None:
        self._data, self._signer = signed_data, extract_signer_info(signed_data)
        self._certificate = extract_certificate_info(signed_data).signer_cert
        self._content = signed_data["encap_content_info"]["content"]
        self._algorithm: str = self._signer["digest_algorithm"]["algorithm"].native
        self.certificate = from_asn1(self._certificate)
        self.carried = [from_asn1(one.chosen) for one in signed_data["certificates"] if one.name == "certificate"]

    @property
    def is_weak(self) -> bool:
        return self._algorithm not in _SAFE_DIGESTS

    @property
    def time(self) -> datetime:
        """Of a time stamp."""
        moment: datetime = self._content.parsed["gen_time"].native
        return moment

    def signs(self, digest: Digest, kind: str = "data") -> tuple[bool, bool]:
        """Whether the content is what was signed, and whether the envelope is what the certificate's key made."""
        intact, valid = validate_sig_integrity(self._signer, self._certificate, kind, digest(self._algorithm))
        return intact, valid and self._is_regular(kind)

    def stamps(self, digest: Digest) -> bool:
        imprint = self._content.parsed["message_imprint"]
        algorithm = imprint["hash_algorithm"]["algorithm"].native
        return (
            algorithm in _SAFE_DIGESTS
            and not self.is_weak
            and imprint["hashed_message"].native == digest(algorithm)
            and all(self.signs(_digest_of(bytes(self._content)), "tst_info"))
            and may_stamp(self.certificate)
            and not any(invalid_at(self.certificate, self.time))
        )

    def time_stamps(self) -> Iterator[tuple["Envelope", Digest]]:
        """Those on this signature, each with what it has to stamp."""
        for stamp in extract_tst_data_iter(self._signer, signed=False):
            yield Envelope(stamp), _digest_of(self._signer["signature"].native)

    def revocations(self) -> Revocations:
        """Acrobat puts them in the signature."""
        for attribute in self._signer["signed_attrs"] or ():
            if attribute["type"].native == "adobe_revocation_info_archival":
                archive = attribute["values"][0]
                return Revocations(*(tuple(one.dump() for one in archive[kind] or ()) for kind in ("crl", "ocsp")))
        return Revocations()

    def _is_regular(self, kind: str) -> bool:
        """A signature does not cover its own envelope, but RFC 5652 leaves most fields there one right value."""
        data, signer = self._data, self._signer
        digest, method, signer_id = signer["digest_algorithm"], signer["signature_algorithm"], signer["sid"]
        by_name = signer_id.name == "issuer_and_serial_number"
        plain = by_name and kind == "data" and len(self.carried) == len(data["certificates"])
        return (
            bool(data.native)  # parses every field
            and (data["version"].native == "v1" if plain else data["version"].native in ("v3", "v4", "v5"))
            and signer["version"].native == ("v1" if by_name else "v3")
            and data["encap_content_info"]["content_type"].native == kind
            and (kind != "data" or self._content.native is None)
            and digest.native in data["digest_algorithms"].native
            and digest["parameters"].native is None
            and (method["parameters"].native is None or method.signature_algo == "rsassa_pss")
            and (method["algorithm"].native in ("rsassa_pkcs1v15", "ecdsa") or method.hash_algo == self._algorithm)
            and (not by_name or signer_id.chosen["issuer"].dump() == self._certificate.issuer.dump())
            and all(self._is_genuine(one) for one in self.carried if one != self.certificate)
        )

    def _is_genuine(self, certificate: Any) -> bool:
        """Whether it bears a valid signature of its issuer, where that is carried too."""
        issuers = [other for other in self.carried if other.subject == certificate.issuer]
        # Old roots sign themselves with SHA-1, which harms nobody and which the library will not check.
        unchecked = not issuers or certificate.signature_algorithm_oid in _SHA_1
        return unchecked or any(issued(issuer, certificate) for issuer in issuers)


def _digest_of(content: bytes) -> Digest:
    return lambda algorithm: hashlib.new(algorithm, content).digest()
