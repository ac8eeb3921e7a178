"""The typeface of the documents and their figures. It ships with the product, so every build looks alike."""

from pathlib import Path

import fontpkg_fira_sans
from matplotlib import get_data_path

FAMILY = "Fira Sans"
FALLBACK = "DejaVu Sans"  # for the characters that Fira Sans lacks

_FIRA = Path(fontpkg_fira_sans.ROOT) / "files"
FILES = {
    "regular": _FIRA / "FiraSans-Regular.ttf",
    "bold": _FIRA / "FiraSans-SemiBold.ttf",
    "fallback": Path(get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf",
}
