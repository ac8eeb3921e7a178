"""The commands and their arguments. Each imports what it needs, so that the others start quickly."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from guidebuilder.cli import VERIFICATION_FAILED
from guidebuilder.errors import GuidebuilderError, quoted, refuse

if TYPE_CHECKING:
    from guidebuilder.seal.keys import SigningKey

app = typer.Typer(
    help="From a rent survey to a signed rental guide (Mietspiegel) that anyone can re-check.",
    epilog="Exit status: 0 done, 1 verification did not pass, 2 unusable input.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

StudyFile = Annotated[Path, Argument(metavar="STUDY", help="The study file, in TOML.")]
SurveyFile = Annotated[Path | None, Option(metavar="FILE", help="Read this survey in place of the study's.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON and nothing else.")]
Jobs = Annotated[int | None, Option(min=1, help="Processes to use; by default one per core.")]
Replace = Annotated[bool, Option("--replace", help="Replace an earlier build in the folder.")]


@app.command()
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


@app.command()
def init(
    survey: Annotated[Path, Argument(metavar="SURVEY", help="The survey, as it was exported.")],
    out: Annotated[Path, Option(metavar="FILE", help="The study file to write.")] = Path("study.toml"),
    rent: Annotated[str | None, Option(metavar="COLUMN", help="The column with the rent.")] = None,
    area: Annotated[str | None, Option(metavar="COLUMN", help="The column with the floor area.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")] = None,
) -> None:
    """Draft a study file from a survey's columns."""
    from datetime import date

    from guidebuilder.cli.stages import show_draft
    from guidebuilder.draft.write import write_draft

    show_draft(write_draft(survey, out, date.today(), rent, area, sheet), out)


@app.command()
def check(study: StudyFile, survey: SurveyFile = None, as_json: AsJson = False) -> None:
    """Validate the survey and show which rows are excluded."""
    from guidebuilder.cli.stages import show_check
    from guidebuilder.pipeline.stages import Stages

    show_check(Stages.from_files(study, survey), as_json)


@app.command()
def fit(
    study: StudyFile,
    forms: Annotated[bool, Option("--forms", help="Also compare all model forms on the same folds.")] = False,
    survey: SurveyFile = None,
    as_json: AsJson = False,
) -> None:
    """Show the model and the tables, without challengers or PDFs."""
    from guidebuilder.cli.stages import show_fit
    from guidebuilder.pipeline.stages import Stages

    show_fit(Stages.from_files(study, survey), forms, as_json)


@app.command()
def benchmark(
    study: StudyFile,
    models: Annotated[str | None, Option(metavar="A,B", help="Run these beside the spline model.")] = None,
    protocol: Annotated[Literal["kfold", "loo", "holdout"] | None, Option(help="How flats are held out.")] = None,
    thorough: Annotated[bool, Option("--thorough", help="Tune by a nested grid search.")] = False,
    survey: SurveyFile = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Measure machine-learning challengers against the model."""
    from guidebuilder.cli.benchmark import show_benchmark
    from guidebuilder.cli.terminal import progress_bars
    from guidebuilder.pipeline.stages import Stages

    read = Stages.from_files(study, survey)
    options = {"models": models and models.split(","), "protocol": protocol, "tuning": thorough and "thorough"}
    stages = Stages(read.study.changed("options", benchmark={k: v for k, v in options.items() if v}), read.survey, jobs)
    with progress_bars() as progress:
        result = stages.benchmark(progress)
    show_benchmark(stages, result, as_json)


@app.command()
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


@app.command()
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


@app.command()
def assess(
    guide: Annotated[Path, Argument(metavar="GUIDE", help="public/guide.json of a build.")],
    answers: Annotated[list[str] | None, Argument(metavar="NAME=ANSWER...", help="Such as area=65 bath=0.")] = None,
    as_json: AsJson = False,
) -> None:
    """Price one flat. Without answers, list the guide's questions."""
    from guidebuilder.cli.assessment import show_assessment
    from guidebuilder.guide import Guide

    loaded = Guide.load(guide)
    pairs = [answer.partition("=") for answer in answers or ()]
    refuse([f"{quoted(name)} is not of the form name=answer." for name, equals, _ in pairs if not equals])
    given = {name: value for name, _, value in pairs}
    if len(given) < len(pairs):
        names = [name for name, _, _ in pairs]
        raise GuidebuilderError(*(f"{name} is given twice. Give it once." for name in given if names.count(name) > 1))
    show_assessment(loaded, loaded.assess(given), as_json)
