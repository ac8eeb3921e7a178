"""What is said about signatures that were just made."""

from typing import TYPE_CHECKING, Any

from guidebuilder.cli.terminal import say

if TYPE_CHECKING:
    from guidebuilder.pipeline.sign import Signed

_LEVELS = {
    "PAdES B-B": "without a time stamp",
    "PAdES B-T": "with a time stamp, without full revocation data",
    "PAdES B-LT": "with a time stamp and revocation data",
    "PAdES B-LTA": "with revocation data, and a time stamp over all of it",
}


def explained(level: str) -> str:
    return f"{level}, {_LEVELS[level]}" if level in _LEVELS else level


def signed_data(signed: "Signed") -> dict[str, Any]:
    pdfs = {
        str(path): [{"signer": signature.signer, "level": signature.level} for signature in signatures]
        for path, signatures in signed.pdfs.items()
    }
    return {"pdfs": pdfs, "archive": signed.archive and str(signed.archive)}


def show_signed(signed: "Signed") -> None:
    for path, signatures in signed.pdfs.items():
        say(str(path))
        for signature in signatures:
            say(f"  signed by {signature.signer} ({explained(signature.level)})")
        if not signatures:
            say("  still UNSIGNED, so the archive will not pass verify")
    if signed.archive:
        say(f"{signed.archive} holds the same files. Its manifest is unchanged.")
