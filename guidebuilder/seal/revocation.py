"""What revocation lists (CRLs) and OCSP responses say about a certificate."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self

from asn1crypto.ocsp import OCSPResponse
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from pyhanko_certvalidator import ValidationContext, errors
from pyhanko_certvalidator.authority import CertTrustAnchor, NamedKeyAuthority, TrustAnchor
from pyhanko_certvalidator.path import ValidationPath
from pyhanko_certvalidator.policy_decl import NO_REVOCATION, CertRevTrustPolicy, FreshnessReqType
from pyhanko_certvalidator.revinfo.validate_crl import verify_crl
from pyhanko_certvalidator.revinfo.validate_ocsp import verify_ocsp_response

from guidebuilder.errors import GuidebuilderError
from guidebuilder.files import read_file
from guidebuilder.seal.certificates import is_root, to_asn1

_MAX_BYTES = 20_000_000

# Data issued after a signature can clear it. Data of any age can condemn it.
_CURRENT = CertRevTrustPolicy(NO_REVOCATION, retroactive_revinfo=True)
_ANY_AGE = CertRevTrustPolicy(NO_REVOCATION, timedelta(days=365_000), FreshnessReqType.MAX_DIFF_REVOCATION_VALIDATION)


@dataclass(frozen=True)
class Revocations:
    """In DER. Each counts only with a valid signature of the certificate's issuer, so its source does not matter."""

    crls: tuple[bytes, ...] = ()
    responses: tuple[bytes, ...] = ()

    @classmethod
    def load(cls, *paths: str | Path) -> Self:
        return cls(tuple(_load_crl(Path(path)) for path in paths))

    @classmethod
    def fetch(cls, certificate: x509.Certificate, issuer: x509.Certificate) -> Self:
        """From the addresses in the certificate. Empty if none of them answers."""

        async def fetched() -> Self:
            context = _context(issuer, allow_fetching=True, revinfo_policy=_CURRENT)
            try:
                with suppress(errors.RevokedError):
                    await _cleared(certificate, issuer, context)
            finally:
                await context.aclose()  # type: ignore[no-untyped-call]
            return cls(*(tuple(one.dump() for one in found) for found in (context.crls, context.ocsps)))

        return asyncio.run(fetched())

    def __add__(self, other: Self) -> Self:
        crls, responses = dict.fromkeys(self.crls + other.crls), dict.fromkeys(self.responses + other.responses)
        return type(self)(tuple(crls), tuple(responses))

    def __bool__(self) -> bool:
        return bool(self.crls or self.responses)

    def clear(self, certificate: x509.Certificate, issuer: x509.Certificate, moment: datetime) -> bool:
        """Whether they show that the certificate was not revoked at that moment."""
        return _judge(certificate, issuer, moment, _CURRENT, crls=self.crls, ocsps=self.responses) is True

    def revoked(self, certificate: x509.Certificate, issuer: x509.Certificate) -> datetime | None:
        """Since when. Each item is asked alone, so that an earlier good word cannot hide a later bad one."""
        answers = [_judge(certificate, issuer, None, _ANY_AGE, crls=[crl]) for crl in self.crls]
        for response in self.responses:
            # A responder's own certificate is short-lived, so it is heard as of its own time.
            with suppress(ValueError, TypeError, KeyError):
                produced = OCSPResponse.load(response).response_data["produced_at"].native
                answers.append(_judge(certificate, issuer, produced, _ANY_AGE, ocsps=[response]))
        return min((answer for answer in answers if isinstance(answer, datetime)), default=None)


def _judge(
    certificate: x509.Certificate, issuer: x509.Certificate, moment: datetime | None, policy: Any, **data: Any
) -> bool | datetime:
    try:
        return asyncio.run(
            _cleared(certificate, issuer, _context(issuer, moment=moment, revinfo_policy=policy, **data))
        )
    except errors.RevokedError as error:
        return error.revocation_dt
    except (ValueError, TypeError, KeyError):  # damaged data says nothing
        return False


def _context(issuer: x509.Certificate, **settings: Any) -> ValidationContext:
    return ValidationContext(trust_roots=[to_asn1(issuer)], time_tolerance=timedelta(minutes=5), **settings)


async def _cleared(certificate: x509.Certificate, issuer: x509.Certificate, context: Any) -> bool:
    leaf, parent = to_asn1(certificate), to_asn1(issuer)
    # The library finds a list's issuer only below a root, so a name stands in for one. Its key is never used.
    above = TrustAnchor(NamedKeyAuthority(parent.issuer, parent.public_key))
    path = (
        ValidationPath(CertTrustAnchor(parent), [], leaf) if is_root(issuer) else ValidationPath(above, [parent], leaf)
    )
    for verify in (verify_ocsp_response, verify_crl):
        try:
            await verify(leaf, path, context)
        except errors.RevokedError:
            raise
        except Exception:  # no data, stale data, no answer or a damaged one
            continue
        return True
    return False


def _load_crl(path: Path) -> bytes:
    content = read_file(path, _MAX_BYTES)
    try:
        crl = (x509.load_pem_x509_crl if b"-----BEGIN" in content else x509.load_der_x509_crl)(content)
    except ValueError:
        raise GuidebuilderError(f"{path}: is not a revocation list (.crl). Get it from the key's issuer.") from None
    return crl.public_bytes(Encoding.DER)
