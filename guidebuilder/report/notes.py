"""The archive's two text files."""

import platform
import re
from contextlib import suppress
from importlib import metadata

from guidebuilder.guide import Guide
from guidebuilder.report.wording import resource


def environment() -> bytes:
    """Versions of our own dependencies, and nothing else about the office's computer."""
    names = {re.split(r"[^\w.-]", line)[0] for line in metadata.requires("guidebuilder") or ()}
    lines = [f"# Python {platform.python_version()} on {platform.system()} {platform.machine()}"]
    for name in ("guidebuilder", *sorted(names)):
        with suppress(metadata.PackageNotFoundError):  # required on another system only
            lines.append(f"{name}=={metadata.version(name)}")
    return "".join(f"{line}\n" for line in lines).encode()


def archive_readme(guide: Guide) -> bytes:
    label = " (synthetische Daten, kein echter Mietspiegel)" * guide.synthetic
    return resource("archive-readme.txt").format(title=f"{guide.municipality} {guide.reference_date}{label}").encode()
