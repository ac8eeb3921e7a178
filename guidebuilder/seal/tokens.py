"""A key on a PKCS#11 token: a smart card, a USB stick or a hardware security module."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import pkcs11
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from pkcs11 import Attribute, ObjectClass, TokenFlag
from pyhanko.sign.pkcs11 import PKCS11Signer

from guidebuilder.errors import GuidebuilderError, listing, quoted
from guidebuilder.seal.certificates import to_asn1

PIN_VARIABLE = "GUIDEBUILDER_TOKEN_PIN"

_Found = TypeVar("_Found")


class MissingPinError(GuidebuilderError):
    """No PIN was tried, so asking for one costs no attempt."""


@dataclass(frozen=True)
class Token:
    module: Path
    label: str | None
    key_label: str | None
    pin: str | None = field(repr=False)

    def certificates(self) -> tuple[x509.Certificate, list[x509.Certificate]]:
        """The key's own, and all that the token holds."""
        with self._session() as session:
            key_id = self._key(session)[Attribute.ID]
            stored = session.get_objects({Attribute.CLASS: ObjectClass.CERTIFICATE})
            found = [(one[Attribute.ID], x509.load_der_x509_certificate(one[Attribute.VALUE])) for one in stored]
        if not (own := [certificate for its_id, certificate in found if its_id == key_id]):
            raise GuidebuilderError(f"{self.module}: the token holds no certificate for this key. Ask its issuer.")
        return max(own, key=lambda one: one.not_valid_after_utc), [certificate for _, certificate in found]

    @contextmanager
    def signer(self, certificate: x509.Certificate, chain: Sequence[x509.Certificate]) -> Iterator[PKCS11Signer]:
        with self._session() as session:
            key = self._key(session)
            yield PKCS11Signer(
                session,
                signing_cert=to_asn1(certificate),
                ca_chain=list(map(to_asn1, chain)),
                key_id=key[Attribute.ID],
                # Many tokens cannot hash for ECDSA, and signature cards want the PIN again for each signature.
                use_raw_mechanism=isinstance(certificate.public_key(), ec.EllipticCurvePublicKey),
                base_sign_kwargs={"pin": self.pin} if self.pin and key[Attribute.ALWAYS_AUTHENTICATE] else None,
            )

    @contextmanager
    def _session(self) -> Iterator[Any]:
        try:
            present = pkcs11.lib(str(self.module)).get_tokens(token_flags=TokenFlag.TOKEN_INITIALIZED)
            token = self._choose([(one.label, one) for one in present], self.label, "token", "--token-label")
            if not self.pin and not token.flags & TokenFlag.PROTECTED_AUTHENTICATION_PATH:
                raise MissingPinError(f"The token needs its PIN. Type it when asked, or put it in {PIN_VARIABLE}.")
            with token.open(user_pin=self.pin or pkcs11.PROTECTED_AUTH) as session:
                yield session
        except (pkcs11.PinIncorrect, pkcs11.PinInvalid, pkcs11.PinLenRange, UnicodeEncodeError):
            raise GuidebuilderError("The PIN is wrong. Take care: a token locks after a few wrong attempts.") from None
        except (pkcs11.PinLocked, pkcs11.PinExpired):
            raise GuidebuilderError(
                "The token's PIN is locked or has expired. Renew it with the token's software."
            ) from None
        except pkcs11.PKCS11Error as error:
            raise GuidebuilderError(
                f"{self.module}: the token cannot be used ({str(error) or type(error).__name__}). "
                "Name the PKCS#11 library that came with it (.so, .dll or .dylib), and check that it is plugged in."
            ) from None

    def _key(self, session: Any) -> Any:
        keys = session.get_objects({Attribute.CLASS: ObjectClass.PRIVATE_KEY, Attribute.SIGN: True})
        return self._choose([(key.label, key) for key in keys], self.key_label, "signing key", "--key-label")

    def _choose(self, found: Sequence[tuple[str, _Found]], wanted: str | None, kind: str, option: str) -> _Found:
        if not found:
            raise GuidebuilderError(f"{self.module}: finds no {kind}. Check that the right token is plugged in.")
        if len(matches := [one for label, one in found if wanted in (None, label)]) != 1:
            labels = listing((quoted(label) for label, _ in found), last="or")
            raise GuidebuilderError(f"{self.module}: name one {kind} with {option}: {labels}.")
        return matches[0]
