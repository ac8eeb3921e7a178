"""The auditor's command."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from guidebuilder.cli import VERIFICATION_FAILED
from guidebuilder.cli.commands.options import AsJson, Jobs


def verify(
    archive: Annotated[Path, Argument(metavar="ARCHIVE", help="restricted/archive.zip of a build.")],
    trust: Annotated[list[Path] | None, Option(metavar="CERT.pem", help="A certificate that you trust.")] = None,
    pdf: Annotated[list[Path] | None, Option(metavar="FILE", help="Also check this copy of a PDF.")] = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Check an archive's files and signatures, and recompute it."""
    from guidebuilder.audit.verify import verify as run
    from guidebuilder.cli.outcomes import show_verdict
    from guidebuilder.cli.terminal import print_json, progress_bars

    with progress_bars() as progress:
        verdict = run(archive, trust or (), pdf or (), jobs=jobs, progress=progress)
    if as_json:
        print_json(**dict(verdict))
    else:
        show_verdict(verdict)
    raise typer.Exit(0 if verdict.passed else VERIFICATION_FAILED)
