"""The commands that write and sign a build."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from guidebuilder.cli import VERIFICATION_FAILED
from guidebuilder.cli.commands.options import AsJson, Jobs, Replace, StudyFile, SurveyFile
from guidebuilder.cli.commands.signing import Signing, with_signing
from guidebuilder.progress import BUILD, VERIFY


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")] = Path("musterstadt"),
    replace: Replace = False,
    as_json: AsJson = False,
) -> None:
    """Build, sign and verify Musterstadt, a synthetic example."""
    from guidebuilder.cli import outcomes
    from guidebuilder.cli.terminal import print_json, progress_bars
    from guidebuilder.demo.run import run_demo

    with progress_bars(*BUILD, *VERIFY) as progress:
        built, verdict, certificate = run_demo(out, replace, progress)
    if as_json:
        print_json(**outcomes.build_data(built), verdict=verdict)
    else:
        outcomes.show_build(built)
        outcomes.show_verdict(verdict)
        outcomes.show_demo_steps(built, certificate)
    raise typer.Exit(0 if verdict.passed else VERIFICATION_FAILED)


@with_signing
def build(
    study: StudyFile,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")],
    signing: Signing,
    survey: SurveyFile = None,
    replace: Replace = False,
    fresh: Annotated[bool, Option("--fresh", help="Run the challengers even if only wording has changed.")] = False,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Write the guide, its justification and the archive."""
    from guidebuilder.cli import outcomes
    from guidebuilder.cli.terminal import print_json, progress_bars
    from guidebuilder.pipeline.build import build as run

    signing_key = signing.unlock()
    with progress_bars(*BUILD) as progress:
        built = run(study, out, signing_key, survey=survey, replace=replace, fresh=fresh, jobs=jobs, progress=progress)
    if as_json:
        print_json(**outcomes.build_data(built))
    else:
        outcomes.show_build(built)


@with_signing
def sign(
    target: Annotated[Path, Argument(metavar="DIR", help="The folder of a build, or one PDF such as audit.pdf.")],
    signing: Signing,
    pdf: Annotated[list[Path] | None, Option(metavar="FILE", help="Take in a PDF that was signed elsewhere.")] = None,
    as_json: AsJson = False,
) -> None:
    """Sign a finished build after review, and bring its archive up to date.

    With --timestamp and no key, the signatures that are there get a time stamp.
    """
    from guidebuilder.cli.signed import show_signed, signed_data
    from guidebuilder.cli.terminal import print_json
    from guidebuilder.pipeline.sign import sign as run

    only_stamp = signing.timestamp is not None and not (signing.key or signing.token)
    signed = run(target, signing.proof() if only_stamp else signing.unlock(), pdf=pdf or ())
    if as_json:
        print_json(**signed_data(signed))
    else:
        show_signed(signed)
