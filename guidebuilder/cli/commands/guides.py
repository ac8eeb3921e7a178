"""The commands that turn a guide, built or typed in, into something else."""

from pathlib import Path
from typing import Annotated

from typer import Option

from guidebuilder.cli.commands.options import GuideFile, ReplaceFile
from guidebuilder.cli.output import Output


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
        _write(Output(out, replace), ".json", loaded.content, guide)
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

    _write(Output(out, replace), ".html", calculator_html(Guide.load(guide)), guide)


def _write(out: Output, suffix: str, content: bytes, guide: Path) -> None:
    from guidebuilder.cli.terminal import say

    out.require_free([suffix], [guide])
    out.save([content])
    say(f"Wrote {out.path}")
