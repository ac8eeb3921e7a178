"""The commands that write and sign a build."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from guidebuilder.cli import VERIFICATION_FAILED
from guidebuilder.cli.commands.options import AsJson, Jobs, Replace, StudyFile, SurveyFile

if TYPE_CHECKING:
    from guidebuilder.seal.keys import SigningKey


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")] = Path("musterstadt"),
    replace: Replace = False,
    as_json: AsJson = False,
) -> None:
    """Build, sign and verify Musterstadt, a synthetic example."""
    from guidebuilder.cli import outcomes
    from guidebuilder.cli.terminal import print_json, progress_bars
    from guidebuilder.demo.run import run_demo

    with progress_bars() as progress:
        built, verdict, certificate = run_demo(out, replace, progress)
    if as_json:
        print_json(**outcomes.build_data(built), verdict=verdict)
    else:
        outcomes.show_build(built)
        outcomes.show_verdict(verdict)
        outcomes.show_demo_steps(built, certificate)
    raise typer.Exit(0 if verdict.passed else VERIFICATION_FAILED)


def build(
    study: StudyFile,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")],
    key: Annotated[Path | None, Option(metavar="FILE.p12", help="Sign the PDFs with this key.")] = None,
    survey: SurveyFile = None,
    replace: Replace = False,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Write the guide, its justification and the archive.

    The key's passphrase is asked for, or taken from GUIDEBUILDER_KEY_PASSPHRASE.
    """
    from guidebuilder.cli import outcomes
    from guidebuilder.cli.terminal import print_json, progress_bars
    from guidebuilder.pipeline.build import build as run

    signing_key = _unlocked(key) if key else None
    with progress_bars() as progress:
        built = run(study, out, signing_key, survey=survey, replace=replace, jobs=jobs, progress=progress)
    if as_json:
        print_json(**outcomes.build_data(built))
    else:
        outcomes.show_build(built)


def _unlocked(path: Path) -> "SigningKey":
    from guidebuilder.seal.keys import PassphraseError, SigningKey

    try:
        return SigningKey.load(path)
    except PassphraseError:
        if not sys.stdin.isatty():
            raise
    return SigningKey.load(path, typer.prompt(f"Passphrase for {path}", hide_input=True, err=True))
