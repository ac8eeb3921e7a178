"""What a check of the publisher's PDF showed about a guide. audit/publication.py makes that check."""

from typing import Literal

from guidebuilder.records import Record


class Provenance(Record):
    """`digest` is the PDF's own. `names_guide` says that its last page prints the digest of the guide that was used.

    `trusted` is None unless the signature is intact and the user named a certificate.
    """

    file: str
    digest: str
    signature: Literal["intact", "broken", "absent"]
    signers: tuple[str, ...]
    trusted: bool | None
    names_guide: bool
    typed_in: bool
    findings: tuple[str, ...]

    @property
    def shown(self) -> bool:
        """That the guide is the one which a trusted signer published."""
        return bool(self.trusted and self.names_guide)

    @property
    def failed(self) -> bool:
        """A brochure that was typed in prints no digest, and need not be signed."""
        return self.signature == "broken" or self.trusted is False or not (self.names_guide or self.typed_in)
