"""The archive's text files.

`verify` writes README.txt and reproduce.R again and compares them byte for byte, so their templates do not change
within an archive format.
"""

import platform
import re
from contextlib import suppress
from importlib import metadata
from typing import Any

from jinja2 import Environment, StrictUndefined

from guidebuilder.report.wording import resource
from guidebuilder.study import Study

README, SCRIPT, ENVIRONMENT = "README.txt", "reproduce.R", "environment.txt"


def dependencies() -> list[str]:
    return sorted({re.split(r"[^\w.-]", line)[0] for line in metadata.requires("guidebuilder") or ()})


def environment() -> bytes:
    """Versions of our own dependencies, and nothing else about the office's computer."""
    lines = [f"# Python {platform.python_version()} on {platform.system()} {platform.machine()}"]
    for name in ("guidebuilder", *dependencies()):
        with suppress(metadata.PackageNotFoundError):  # required on another system only
            lines.append(f"{name}=={metadata.version(name)}")
    return "".join(f"{line}\n" for line in lines).encode()


def plain_text(template: str, /, **values: Any) -> bytes:
    jinja = Environment(trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined)
    return jinja.from_string(resource(template)).render(values).encode()


def archive_readme(study: Study) -> bytes:
    guide = study.guide
    return plain_text(
        f"archive-readme-{guide.language}.txt",
        municipality=" ".join(guide.municipality.split()),
        reference_date=guide.reference_date,
        synthetic=guide.synthetic,
    )
