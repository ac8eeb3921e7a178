"""The typeface of the documents and their figures. It ships with the product, so every build looks alike."""

import unicodedata
from functools import cache
from pathlib import Path

import fontpkg_fira_sans
from fontTools.ttLib import TTFont
from matplotlib import get_data_path

from guidebuilder.errors import GuidebuilderError, listing, quoted

FAMILY = "Fira Sans"
FALLBACK = "DejaVu Sans"  # for the characters that Fira Sans lacks

_FIRA = Path(fontpkg_fira_sans.ROOT) / "files"
FILES = {
    "regular": _FIRA / "FiraSans-Regular.ttf",
    "bold": _FIRA / "FiraSans-SemiBold.ttf",
    "italic": _FIRA / "FiraSans-Italic.ttf",
    "bold-italic": _FIRA / "FiraSans-SemiBoldItalic.ttf",
    "fallback": Path(get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf",
}

# Latin, Greek, Cyrillic, symbols and ticks. Other scripts and emoji would be reordered, or set in the system's fonts.
_SCRIPTS = ((0x20, 0x24F), (0x2B9, 0x2DD), (0x370, 0x52F), (0x1E00, 0x25FC), (0x2610, 0x2612), (0x2713, 0x2718))


def require_printable(text: str, source: str) -> None:
    """Another character would come out as an empty box, or in a font or order that no auditor could check."""
    if lacking := _lacking(text):
        names = listing((f"U+{ord(c):04X} ({unicodedata.name(c, 'unnamed').lower()})" for c in lacking), 5)
        at = text.index(lacking[0])
        raise GuidebuilderError(
            f"{source}: the documents cannot print {names}, near {quoted(text[max(at - 25, 0) : at + 25])}. "
            "Write it another way."
        )


def with_stand_ins(text: str) -> str:
    return text.translate(dict.fromkeys(map(ord, _lacking(text)), "?"))


def _lacking(text: str) -> list[str]:
    return sorted(character for character in set(text) - set("\n\r\t\u00ad\ufeff") if not _prints(character))


def _prints(character: str) -> bool:
    code, alone = ord(character), unicodedata.category(character) not in ("Cc", "Cf", "Mn", "Me", "Zl", "Zp")
    in_fonts = any(code in _characters(name) for name in ("regular", "fallback"))
    return alone and in_fonts and any(first <= code <= last for first, last in _SCRIPTS)


@cache
def _characters(name: str) -> frozenset[int]:
    with TTFont(FILES[name], lazy=True) as font:
        return frozenset(font.getBestCmap())
