"""The commands for a guide's next edition."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from guidebuilder.cli.commands.options import AsJson, Jobs, Replace, SurveyFile
from guidebuilder.cli.commands.signing import Signing, with_signing
from guidebuilder.errors import GuidebuilderError
from guidebuilder.files import require_new, write_new


@with_signing
def update(
    guide: Annotated[Path, Argument(metavar="GUIDE", help="A guide.json, its archive.zip, or a typed-in guide.")],
    settings: Annotated[Path, Argument(metavar="UPDATE", help="A TOML file with the index values or the sample.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")],
    signing: Signing,
    survey: SurveyFile = None,
    replace: Replace = False,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Adjust a guide after two years, by the consumer price index or by a new sample.

    \b
    The shortest UPDATE file, for a guide as of May 2024:
      format = 1
      [index]
      old = { month = "2024-05", value = 119.3, base = 2020 }
      new = { month = "2026-05", value = 125.0, base = 2020 }
    """
    from guidebuilder.cli import outcomes
    from guidebuilder.cli.terminal import print_json, progress_bars
    from guidebuilder.pipeline.update import update as run

    key = signing.unlock()
    with progress_bars() as progress:
        updated = run(guide, settings, out, key, survey=survey, replace=replace, jobs=jobs, progress=progress)
    if as_json:
        print_json(**outcomes.build_data(updated))
    else:
        outcomes.show_update(updated)


def compare(
    old: Annotated[Path, Argument(metavar="OLD", help="A guide.json, or the TOML file of a typed-in guide.")],
    new: Annotated[Path, Argument(metavar="NEW", help="The guide to compare it with.")],
    flats: Annotated[Path | None, Option(metavar="FILE", help="Price these flats in place of typical ones.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet, if that file is a workbook.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Also draw a figure: SVG, PNG or PDF.")] = None,
    in_full: Annotated[bool, Option("--all", help="List every value, the unchanged ones too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what differs between two guides: by cell, by surcharge and for flats."""
    from guidebuilder.cli.comparison import show_comparison
    from guidebuilder.cli.terminal import print_json, say
    from guidebuilder.editions.comparison import compare as run

    kind = out.suffix.lower()[1:] if out else ""
    if out:
        if kind not in ("svg", "png", "pdf"):
            raise GuidebuilderError(f"{out}: the name of the figure must end in .svg, .png or .pdf.")
        require_new(out)
    comparison = run(old, new, flats, sheet)
    if out:
        from guidebuilder.report.comparison import comparison_figure

        write_new(out, [comparison_figure(comparison, kind)])
    if as_json:
        print_json(**dict(comparison))
    else:
        show_comparison(comparison, in_full)
        if out:
            say(f"Wrote {out}")
