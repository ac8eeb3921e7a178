"""The office's colour and logo."""

from dataclasses import dataclass

COLOUR = "#17507d"


@dataclass(frozen=True)
class Look:
    """`colour` is #rrggbb, and dark enough for text on white. `logo` is a PNG that we encoded ourselves."""

    colour: str = COLOUR
    logo: bytes | None = None

    def tint(self, share: float) -> str:
        """The colour thinned with white."""
        return "#" + bytes(round(255 - share * (255 - part)) for part in bytes.fromhex(self.colour[1:])).hex()
