"""The commands with which an office works out its guide."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from guidebuilder.cli.commands.options import AsJson, Jobs, StudyFile, SurveyFile
from guidebuilder.cli.startup import defer_numpy_tools
from guidebuilder.errors import GuidebuilderError
from guidebuilder.progress import BENCHMARK, Phase


def init(
    survey: Annotated[Path, Argument(metavar="SURVEY", help="The survey, as it was exported.")],
    out: Annotated[Path, Option(metavar="FILE", help="The study file to write.")] = Path("study.toml"),
    rent: Annotated[str | None, Option(metavar="COLUMN", help="The column with the rent.")] = None,
    area: Annotated[str | None, Option(metavar="COLUMN", help="The column with the floor area.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")] = None,
) -> None:
    """Draft a study file from a survey's columns."""
    from datetime import date

    from guidebuilder.cli.draft import show_draft
    from guidebuilder.draft.write import write_draft

    show_draft(write_draft(survey, out, date.today(), rent, area, sheet), out)


def check(study: StudyFile, survey: SurveyFile = None, as_json: AsJson = False) -> None:
    """Validate the survey and show which rows are excluded."""
    defer_numpy_tools()
    from guidebuilder.cli.check import show_check
    from guidebuilder.pipeline.stages import Stages

    show_check(Stages.from_files(study, survey), as_json)


def fit(
    study: StudyFile,
    forms: Annotated[bool, Option("--forms", help="Also compare all model forms on the same folds.")] = False,
    watch: Annotated[bool, Option("--watch", help="Fit again whenever the study or its data are saved.")] = False,
    survey: SurveyFile = None,
    as_json: AsJson = False,
) -> None:
    """Show the model and the tables, without challengers or PDFs."""
    if watch and as_json:
        raise GuidebuilderError("--watch shows one fit after another, and --json prints a single one. Leave one out.")
    defer_numpy_tools()
    from guidebuilder.cli.fit import show_fit
    from guidebuilder.pipeline.stages import Stages

    if watch:
        from guidebuilder.cli.watch import watch as keep_fitting

        keep_fitting(study, survey, forms)
    show_fit(Stages.from_files(study, survey), forms, as_json)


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

    options = {"models": models and models.split(","), "protocol": protocol, "tuning": thorough and "thorough"}
    with progress_bars(Phase.READING, *BENCHMARK) as progress:
        progress(Phase.READING, 0, 1)
        read = Stages.from_files(study, survey)
        changed = read.study.changed("options", benchmark={k: v for k, v in options.items() if v})
        stages = Stages(changed, read.survey, jobs)
        result = stages.benchmark(progress)
    show_benchmark(stages, result, as_json)
