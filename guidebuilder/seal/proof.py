"""What lets a signature outlive its certificate: a time stamp, and revocation data. Only this uses the network."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise
from typing import Any
from urllib.parse import urlsplit

from cryptography.x509 import Certificate
from pyhanko.sign.timestamps import HTTPTimeStamper

from guidebuilder.errors import GuidebuilderError, quoted, refuse
from guidebuilder.seal.certificates import chain_of, is_root, signer_name
from guidebuilder.seal.envelopes import Envelope
from guidebuilder.seal.revocation import Revocations

DIGEST = "sha256"
_TIMEOUT_SECONDS = 20
_MAX_CLOCK_SECONDS = 3600


@dataclass(frozen=True)
class Proof:
    """`timestamp` is the address of an RFC 3161 service, and `chain` holds issuers that a key does not bring along."""

    timestamp: str | None = field(default=None, repr=False)  # may hold a password
    revocations: Revocations = field(default_factory=Revocations, repr=False)
    fetch_revocations: bool = False
    chain: tuple[Certificate, ...] = ()

    @cached_property
    def stamper(self) -> HTTPTimeStamper | None:
        return None if self.timestamp is None else _Service(self.timestamp)

    def gather(
        self, signers: Sequence[Certificate], known: Iterable[Certificate]
    ) -> tuple[list[Certificate], Revocations]:
        """The certificates and revocation data to embed, if any were asked for. A revoked certificate is refused."""
        subjects, known = list(signers), [*known, *self.chain]
        if self.stamper:
            trial = Envelope(asyncio.run(self.stamper.async_dummy_response(DIGEST))["content"])
            subjects.append(trial.certificate)
            known += trial.carried
        data, now = self.revocations, datetime.now(UTC)
        if not (data or self.fetch_revocations):
            return [], data
        chains = [chain_of(subject, known) for subject in subjects]
        problems = []
        for certificate, issuer in dict.fromkeys(link for chain in chains for link in pairwise(chain)):
            if self.fetch_revocations and not data.clear(certificate, issuer, now):
                data += Revocations.fetch(certificate, issuer)
            name = quoted(signer_name(certificate))
            if since := data.revoked(certificate, issuer):
                problems.append(f"The certificate of {name} was revoked on {since:%Y-%m-%d}. It must not be used.")
            elif certificate in signers and not data.clear(certificate, issuer, now):
                problems.append(
                    f"There is no current revocation data on {name}. Name the latest list of "
                    f"{quoted(signer_name(issuer))} with --crl, or check the network for --fetch-revocation."
                )
        problems += [
            f"Revocation data needs the certificate of the issuer of {quoted(signer_name(top))}. Name it with --chain."
            for top, *issuers in chains
            if top in signers and not issuers and not is_root(top)
        ]
        refuse(problems)
        return list(dict.fromkeys(certificate for chain in chains for certificate in chain)), data


class _Service(HTTPTimeStamper):
    """Checks each answer, and names only the host in a refusal, as the address may hold a password."""

    def __init__(self, address: str) -> None:
        try:
            parts = urlsplit(address)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise GuidebuilderError("--timestamp takes the address of a time-stamp service, as in https://host/path.")
        super().__init__(address, timeout=_TIMEOUT_SECONDS)
        self._host = parts.hostname

    async def async_timestamp(self, message_digest: bytes, md_algorithm: str) -> Any:
        try:
            token = await super().async_timestamp(message_digest, md_algorithm)
            stamp = Envelope(token["content"])
            valid = stamp.stamps(lambda _: message_digest)
        except Exception:  # a stranger's answer can fail anywhere in the parser
            fault = "gave no time stamp. Check the address and the network"
        else:
            if valid and abs(stamp.time - datetime.now(UTC)).total_seconds() < _MAX_CLOCK_SECONDS:
                return token
            fault = (
                f"says that it is {stamp.time:%Y-%m-%d %H:%M} UTC. Check this computer's clock"
                if valid
                else "gave a time stamp that is not valid. Use another service"
            )
        raise GuidebuilderError(f"The time-stamp service at {self._host} {fault}. Nothing was signed.")
