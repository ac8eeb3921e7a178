"""The commands that turn a guide, built or typed in, into something else."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from guidebuilder.errors import GuidebuilderError, writing

GuideFile = Annotated[Path, Argument(metavar="GUIDE", help="A guide.json, or the TOML file of a typed-in guide.")]
ReplaceFile = Annotated[bool, Option("--replace", help="Replace the file if it exists.")]


def tables(
    guide: GuideFile,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the guide as a guide.json instead.")] = None,
    replace: ReplaceFile = False,
) -> None:
    """Check a guide and show its tables as they were understood."""
    from guidebuilder.cli.tables import show_tables
    from guidebuilder.cli.terminal import say, say_if_synthetic
    from guidebuilder.guide import Guide

    loaded = Guide.load(guide)
    say_if_synthetic(loaded.synthetic)
    if out:
        _write(out, ".json", loaded.content, replace)
    else:
        show_tables(loaded)
    say(f"SHA-256 of its guide.json: {loaded.digest}")


def calculator(
    guide: GuideFile,
    out: Annotated[Path, Option(metavar="FILE", help="The HTML file to write.")],
    replace: ReplaceFile = False,
) -> None:
    """Write a guide's online calculator: one HTML file that needs no network."""
    from guidebuilder.guide import Guide
    from guidebuilder.report.calculator import calculator_html

    _write(out, ".html", calculator_html(Guide.load(guide)), replace)


def _write(path: Path, suffix: str, content: bytes, replace: bool) -> None:
    from guidebuilder.cli.terminal import say

    if path.suffix.lower() != suffix:
        raise GuidebuilderError(f"{path}: the name of this file must end in {suffix}.")
    with writing(path):
        if path.exists() and not replace:
            raise GuidebuilderError(f"{path}: exists already. Name another file, or add --replace.")
        path.write_bytes(content)
    say(f"Wrote {path}")
