"""The computation, from a study and its survey to guide and results. It touches no file and no clock."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, TypeVar

from threadpoolctl import threadpool_limits

from guidebuilder.arrays import Floats
from guidebuilder.challengers.scores import Benchmark
from guidebuilder.errors import GuidebuilderError, quoted
from guidebuilder.evidence.checklist import Checklist, Duty
from guidebuilder.evidence.choices import summarise_selection
from guidebuilder.evidence.diagnostics import diagnose
from guidebuilder.evidence.effects import ModelSummary, summarise_model
from guidebuilder.evidence.groups import Bias, biases
from guidebuilder.evidence.opinions import second_opinions
from guidebuilder.evidence.results import Results
from guidebuilder.evidence.sensitivity import sensitivity
from guidebuilder.evidence.tables import TableSummary, summarise_tables
from guidebuilder.evidence.validation import HeldOut, compare_forms, held_out
from guidebuilder.files import read_file
from guidebuilder.guide import Guide
from guidebuilder.office.voice import Voice
from guidebuilder.progress import Phase, Progress, silent
from guidebuilder.sample.select import Sample, select_sample
from guidebuilder.sample.summary import SampleSummary, largest_landlords, summarise
from guidebuilder.seal import archive
from guidebuilder.study import Study
from guidebuilder.study.settings import MAX_STUDY_BYTES
from guidebuilder.survey.cells import MAX_FILE_BYTES
from guidebuilder.survey.freeze import STUDY
from guidebuilder.survey.read import read_survey
from guidebuilder.survey.table import Survey
from guidebuilder.tabulate.estimation import Estimation
from guidebuilder.tabulate.groups import groups
from guidebuilder.tabulate.printed import printed_rents
from guidebuilder.tabulate.rounding import Rounding

Stage = TypeVar("Stage")


def _on_one_thread(stage: Stage) -> Stage:
    """Threads would change the order of sums, and with it the last digits of a result."""
    limited: Stage = threadpool_limits.wrap(limits=1, user_api="blas")(stage)
    return limited


@dataclass(frozen=True)
class Stages:
    """Each stage runs when it is first asked for, so a command pays only for what it shows.

    `jobs` is the number of processes for the challengers, by default one per core.
    """

    study: Study
    survey: Survey
    jobs: int | None = None
    read_voice: Callable[[], Voice] = Voice
    rounding: Rounding = field(default_factory=Rounding)

    @classmethod
    def from_files(
        cls,
        study_file: str | Path,
        survey_file: str | Path | None = None,
        read: Callable[[Path, int], bytes] = read_file,
    ) -> Self:
        """The one edge that reads. A study's paths start at its folder, and `survey_file` at the current one."""
        path = Path(study_file)
        study = Study.from_toml(read(path, MAX_STUDY_BYTES), str(path))
        paths = {}
        if survey_file is not None:
            paths[str(survey_file)] = Path(survey_file)
            study = study.changed(str(path), survey={"file": str(survey_file)})

        def load(name: str) -> bytes:
            return read(paths.get(name, path.parent / name), MAX_FILE_BYTES)

        return cls(study, read_survey(study, load), read_voice=partial(Voice.read, study.publication, load))

    @classmethod
    def from_frozen(cls, files: Mapping[str, bytes], jobs: int | None = None) -> Self:
        member = partial(archive.member, files)

        def table(name: str) -> bytes:
            if not name.endswith(".csv"):  # no other reader gets to see an untrusted file
                raise GuidebuilderError(f"{STUDY} reads {quoted(name)}, but an archived study reads only CSV files.")
            return member(name)

        study = Study.from_toml(member(STUDY), STUDY)
        return cls(study, read_survey(study, table), jobs, partial(Voice.read, study.publication, member, True))

    @cached_property
    def voice(self) -> Voice:
        voice, features = self.read_voice(), self.study.features.values()
        if voice.directory:
            voice.directory.require_levels(next((f.levels for f in features if f.legal == "location" and f.levels), {}))
        return voice

    @cached_property
    @_on_one_thread
    def sample(self) -> Sample:
        return select_sample(self.study, self.survey)

    @cached_property
    def sample_summary(self) -> SampleSummary:
        return summarise(self.study, self.survey, self.sample)

    @cached_property
    def estimation(self) -> Estimation:
        return Estimation(self.study, self.sample.flats, self.study.model.form, final=True, rounding=self.rounding)

    @property
    @_on_one_thread
    def guide(self) -> Guide:
        return self.estimation.guide

    @cached_property
    def model_summary(self) -> ModelSummary:
        return summarise_model(self.estimation)

    @cached_property
    def validation(self) -> HeldOut:
        return held_out(self.estimation, self.study.model.form, list(groups(self.estimation)))

    @cached_property
    def table_summary(self) -> TableSummary:
        return summarise_tables(self.estimation)

    @cached_property
    def bias(self) -> tuple[Bias, ...]:
        return biases(self.estimation)

    def checklist(self) -> tuple[Duty, ...]:
        evidence = self.sample_summary, self.model_summary, self.table_summary, self.bias, self.validation
        return Checklist(self.study, self.voice.texts, self.guide, *evidence).duties()

    @property
    def limits(self) -> Floats:
        """Each flat's lowest and highest rent that would not be flagged."""
        return self.sample.judgement.limits(self.study.outliers)[:, self.sample.rows]

    def benchmark(self, progress: Progress = silent) -> Benchmark:
        from guidebuilder.challengers.benchmark import run_benchmark

        return run_benchmark(self.estimation, self.limits, progress, self.jobs)

    def workers_starting(self) -> AbstractContextManager[None]:
        from guidebuilder.challengers.benchmark import workers_starting

        return workers_starting(self.study, self.jobs)

    @_on_one_thread
    def part(self, name: str, progress: Progress = silent) -> Any:
        """The part of results.json that has this key."""
        study, estimation = self.study, self.estimation
        parts: dict[str, Callable[[], object]] = {
            "format": lambda: 1,
            "synthetic": lambda: study.guide.synthetic,
            "sample": lambda: self.sample_summary,
            "model": lambda: self.model_summary,
            "selection": lambda: summarise_selection(estimation),
            "diagnostics": lambda: diagnose(estimation.fit, study.survey.area),
            "tables": lambda: self.table_summary,
            "bias": lambda: self.bias,
            "validation": lambda: self.validation,
            "forms": lambda: compare_forms(estimation, self.validation),
            "sensitivity": lambda: sensitivity(
                estimation, self.sample, largest_landlords(study, self.survey, self.sample)
            ),
            "second_opinions": lambda: second_opinions(estimation.fit),
            "checklist": self.checklist,
            "benchmark": lambda: self.benchmark(progress),
        }
        return parts[name]()

    def results(self, progress: Progress = silent, benchmark: Benchmark | None = None) -> Results:
        """Given a `benchmark`, the challengers do not run."""
        parts, names = {}, [name for name in Results.model_fields if name != "benchmark"]
        with nullcontext() if benchmark else self.workers_starting():
            for done, name in enumerate(names):
                progress(Phase.EVIDENCE, done, len(names))
                parts[name] = self.part(name)
        parts["benchmark"] = benchmark or self.part("benchmark", progress)
        return Results(**parts)

    @_on_one_thread
    def row_files(self) -> dict[str, bytes]:
        """The archive's row-by-row results."""
        from guidebuilder.report.listings import exclusions_csv, sample_csv

        printed = printed_rents(self.guide.tables, self.guide.unit, self.sample.flats)
        return {
            "sample.csv": sample_csv(self.sample, self.estimation.fit.fitted, printed),
            "exclusions.csv": exclusions_csv(self.study, self.sample),
        }

    @_on_one_thread
    def notes(self) -> dict[str, bytes]:
        """The archive's texts that follow from its inputs alone."""
        from guidebuilder.report.notes import README, SCRIPT, archive_readme
        from guidebuilder.report.script import r_script

        return {README: archive_readme(self.study), SCRIPT: r_script(self.estimation)}
