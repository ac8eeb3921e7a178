"""Whether certificates that the auditor trusts vouch for a signer, and at what time. Offline."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise

from cryptography.x509 import Certificate
from pyhanko_certvalidator import CertificateValidator, ValidationContext
from pyhanko_certvalidator.policy_decl import NO_REVOCATION, CertRevTrustPolicy

from guidebuilder.seal.certificates import (
    chain_of,
    from_asn1,
    is_authority,
    is_root,
    signer_name,
    to_asn1,
    unfit_for_signing,
)
from guidebuilder.seal.envelopes import Envelope
from guidebuilder.seal.inspection import Signature
from guidebuilder.seal.revocation import Revocations


@dataclass(frozen=True)
class Trust:
    """`known` certificates only help to build chains, and `clocks` vouch for time stamps alone."""

    trusted: Sequence[Certificate]
    known: Sequence[Certificate]
    revocations: Revocations
    clocks: Sequence[Certificate] = ()

    def faults(self, signature: Signature) -> Iterator[str]:
        stamp = self._stamp(signature)
        moment = stamp.time if stamp else datetime.now(UTC)
        chain = self._chain(signature.certificate, moment)
        unproven = "" if stamp else ", and no time stamp that you trust shows that the signature is older"
        unfit = list(unfit_for_signing(signature.certificate, moment))
        yield from (fault + unproven * ("expired" in fault) for fault in unfit)
        if not chain and not unfit:
            yield "no trusted certificate vouches for this signer"
        for certificate, since in self._revoked(chain):
            if since <= moment:
                whose = "the certificate" if certificate == chain[0] else f"its issuer {signer_name(certificate)}"
                yield f"{whose} was revoked on {since:%Y-%m-%d}{unproven}"

    def remarks(self, signature: Signature) -> Iterator[str]:
        """On a signer without faults: what time and revocation data the answer rests on."""
        stamp = self._stamp(signature)
        moment = stamp.time if stamp else datetime.now(UTC)
        if stamp:
            service = signer_name(stamp.certificate)
            yield f"signed no later than {moment:%Y-%m-%d %H:%M} UTC, by the time stamp of {service}"
        elif signature.stamps:
            service = signer_name(signature.stamps[0].certificate)
            yield f"judged as of today, as no trusted certificate vouches for the time stamp of {service}"
        else:
            yield f"without a time stamp, this passes only until {signature.certificate.not_valid_after_utc:%Y-%m-%d}"
        chain = self._chain(signature.certificate, moment)
        links = list(pairwise(chain))
        if chain and signature.certificate not in self.trusted:
            yield f"trusted only because {signer_name(chain[-1])} issued its certificate, as it does to others"
        if revoked := self._revoked(chain):
            yield from (f"{signer_name(one)} was revoked later, on {since:%Y-%m-%d}" for one, since in revoked)
        elif links and all(self.revocations.clear(*link, moment) for link in links):
            yield "not revoked at that time, by its issuer's revocation data"
        elif not is_root(signature.certificate):
            yield "revocation is not ruled out, as there is no data on it for that time"

    def _stamp(self, signature: Signature) -> Envelope | None:
        """The earliest that counts. Nobody may attest their own time, and a revoked service may have lied about it."""
        for stamp in signature.stamps:
            chain = replace(self, trusted=[*self.trusted, *self.clocks])._chain(stamp.certificate, stamp.time)
            own = any(one.public_key() == signature.certificate.public_key() for one in chain)
            if chain and not own and not self._revoked(chain):
                return stamp
        return None

    def _chain(self, certificate: Certificate, moment: datetime) -> list[Certificate]:
        """From the certificate up to one that is trusted, or empty. Only an authority's can vouch for others."""
        if certificate in self.trusted:
            return chain_of(certificate, [*self.trusted, *self.known])
        # An explicit list, even an empty one, keeps the system's own roots out.
        context = ValidationContext(
            trust_roots=[to_asn1(one) for one in self.trusted if is_authority(one)],
            other_certs=map(to_asn1, self.known),
            moment=moment,
            revinfo_policy=CertRevTrustPolicy(NO_REVOCATION),
        )
        try:
            path = asyncio.run(CertificateValidator(to_asn1(certificate), None, context).async_validate_path())
        except Exception:  # no valid path, or a stranger's certificate that breaks the parser
            return []
        return list(map(from_asn1, path))[::-1]

    def _revoked(self, chain: Sequence[Certificate]) -> list[tuple[Certificate, datetime]]:
        return [(one, since) for one, issuer in pairwise(chain) if (since := self.revocations.revoked(one, issuer))]
