"""The auditor's command."""

import shlex
from datetime import date
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from guidebuilder.cli import VERIFICATION_FAILED
from guidebuilder.cli.commands.options import AsJson, Jobs
from guidebuilder.files import EVERYONE, OWNER, require_new, write_new
from guidebuilder.progress import BENCHMARK, VERIFY


def verify(
    archive: Annotated[Path, Argument(metavar="ARCHIVE", help="restricted/archive.zip of a build.")],
    trust: Annotated[list[Path] | None, Option(metavar="CERT.pem", help="A certificate that you trust.")] = None,
    pdf: Annotated[list[Path] | None, Option(metavar="FILE", help="Also check this copy of a PDF.")] = None,
    copy: Annotated[list[Path] | None, Option(metavar="FILE", help="Also check this other published file.")] = None,
    trust_time: Annotated[list[Path] | None, Option(metavar="CERT.pem", help="Trust it for time stamps alone.")] = None,
    crl: Annotated[list[Path] | None, Option(metavar="FILE", help="A revocation list of your own.")] = None,
    previous: Annotated[
        Path | None, Option(metavar="ARCHIVE", help="For an update: check its predecessor too.")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Leave out the challengers and charts.")] = False,
    out: Annotated[Path | None, Option(metavar="FILE.pdf", help="Write the findings as a report.")] = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Check an archive's files and signatures, and recompute it."""
    from guidebuilder.audit.verify import verify as run
    from guidebuilder.cli.outcomes import show_verdict
    from guidebuilder.cli.terminal import print_json, progress_bars, say

    if out:
        require_new(out)
    with progress_bars(*(phase for phase in VERIFY if not (quick and phase in BENCHMARK))) as progress:
        verdict = run(
            archive,
            trust or (),
            pdf or (),
            copy=copy or (),
            trust_time=trust_time or (),
            crl=crl or (),
            previous=previous,
            quick=quick,
            jobs=jobs,
            progress=progress,
        )
    if out:
        from guidebuilder.audit.report import audit_pdf

        write_new(out, [audit_pdf(verdict, date.today())], EVERYONE if verdict.passed else OWNER)
    if as_json:
        print_json(**dict(verdict))
    else:
        show_verdict(verdict)
        if out:
            say(f"\nWrote {out}. To sign it: guidebuilder sign {shlex.quote(str(out))} --key YOUR.p12")
    raise typer.Exit(0 if verdict.passed else VERIFICATION_FAILED)
