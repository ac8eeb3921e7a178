"""The office's colour and logo."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from guidebuilder.office.voice import Voice

COLOUR = "#17507d"
_CONTRAST = 5.5  # with white; it leaves WCAG's 4.5 on our palest tint


@dataclass(frozen=True)
class Look:
    """`colour` is #rrggbb, and dark enough for text on white. `logo` is a PNG that we encoded ourselves."""

    colour: str = COLOUR
    logo: bytes | None = None

    @classmethod
    def of(cls, voice: "Voice") -> Self:
        """A colour too light to be read is darkened, and keeps its hue."""
        parts = bytes.fromhex((voice.settings.colour or COLOUR)[1:])
        shades = (bytes(part * percent // 100 for part in parts) for percent in range(100, 0, -1))
        return cls("#" + next(shade for shade in shades if _contrast(shade) >= _CONTRAST).hex(), voice.logo)

    def tint(self, share: float) -> str:
        """The colour thinned with white."""
        return "#" + bytes(round(255 - share * (255 - part)) for part in bytes.fromhex(self.colour[1:])).hex()


def _contrast(colour: bytes) -> float:
    """Against white, as WCAG 2 defines it."""
    red, green, blue = (
        float(part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4)
        for part in (c / 255 for c in colour)
    )
    return 1.05 / (0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05)
