"""The options of every command that signs."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from guidebuilder.errors import GuidebuilderError

if TYPE_CHECKING:
    from guidebuilder.seal.keys import SigningKey
    from guidebuilder.seal.proof import Proof

_SECRETS = "A passphrase or PIN is asked for, or taken from GUIDEBUILDER_KEY_PASSPHRASE or GUIDEBUILDER_TOKEN_PIN."


@dataclass(frozen=True, repr=False)
class Signing:
    key: Annotated[Path | None, Option(metavar="FILE.p12", help="Sign with this key file.")] = None
    token: Annotated[Path | None, Option(metavar="LIBRARY", help="Sign with a token; name its PKCS#11 library.")] = None
    token_label: Annotated[str | None, Option(metavar="NAME", help="The token, if there are several.")] = None
    key_label: Annotated[str | None, Option(metavar="NAME", help="The token's key, if it has several.")] = None
    timestamp: Annotated[str | None, Option(metavar="URL", help="Get a time stamp from this service.")] = None
    crl: Annotated[list[Path] | None, Option(metavar="FILE", help="Embed this revocation list.")] = None
    fetch_revocation: Annotated[bool, Option("--fetch-revocation", help="Fetch and embed revocation data.")] = False
    chain: Annotated[list[Path] | None, Option(metavar="CERT.pem", help="An issuer that the key lacks.")] = None

    def unlock(self) -> "SigningKey | None":
        """The key with its proof, or None if no signing option was given. Call it before any progress bar."""
        if self == Signing():
            return None
        if not (self.key or self.token):
            raise GuidebuilderError("There is no key to sign with. Name one with --key or --token.")
        if self.key and (self.token or self.token_label or self.key_label):
            raise GuidebuilderError("Name either a key file with --key, or a token with --token and its labels.")
        from guidebuilder.seal.keys import PassphraseError
        from guidebuilder.seal.tokens import MissingPinError

        try:
            return self._open(None)
        except (PassphraseError, MissingPinError):
            if not sys.stdin.isatty():
                raise
        question = f"Passphrase for {self.key}" if self.key else "PIN of the token"
        return self._open(typer.prompt(question, hide_input=True, err=True))

    def proof(self) -> "Proof":
        from guidebuilder.seal.keys import load_certificates
        from guidebuilder.seal.proof import Proof
        from guidebuilder.seal.revocation import Revocations

        chain = tuple(certificate for path in self.chain or () for certificate in load_certificates(path))
        return Proof(self.timestamp, Revocations.load(*self.crl or ()), self.fetch_revocation, chain)

    def _open(self, secret: str | None) -> "SigningKey":
        from guidebuilder.seal.keys import SigningKey

        if self.key:
            return SigningKey.load(self.key, secret, self.proof())
        labels = {"label": self.token_label, "key_label": self.key_label}
        return SigningKey.from_token(str(self.token), secret, self.proof(), **labels)


def with_signing(command: Callable[..., None]) -> Callable[..., None]:
    """Offers the fields of `Signing` as options, and hands them to the command's parameter `signing`."""
    options = inspect.signature(Signing).parameters
    own = [one for one in inspect.signature(command).parameters.values() if one.name != "signing"]
    parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in (*own, *options.values())]

    @wraps(command)
    def run(**arguments: Any) -> None:
        command(signing=Signing(**{name: arguments.pop(name) for name in options}), **arguments)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    run.__doc__ = f"{inspect.getdoc(command)}\n\n{_SECRETS}"
    return run
