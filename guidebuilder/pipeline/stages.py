"""The computation, from a study and its survey to guide and results. It touches no file and no clock."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from guidebuilder.arrays import Floats
from guidebuilder.errors import GuidebuilderError, read_file, refuse
from guidebuilder.evidence.effects import ModelSummary, summarise_model
from guidebuilder.evidence.results import Results
from guidebuilder.evidence.tables import TableSummary, summarise_tables
from guidebuilder.guide import Guide
from guidebuilder.model.fit import Fit, fit_additive
from guidebuilder.sample.select import Sample, select_sample
from guidebuilder.sample.summary import SampleSummary, summarise
from guidebuilder.study import Study
from guidebuilder.study.settings import MAX_STUDY_BYTES
from guidebuilder.survey.cells import MAX_FILE_BYTES
from guidebuilder.survey.freeze import STUDY
from guidebuilder.survey.read import read_survey
from guidebuilder.survey.table import Survey
from guidebuilder.tabulate.tables import printed_rents, tabulate

if TYPE_CHECKING:
    from guidebuilder.challengers.benchmark import Progress


@dataclass(frozen=True)
class Stages:
    """Each stage runs when it is first asked for, so a command pays only for what it shows."""

    study: Study
    survey: Survey

    @classmethod
    def from_files(cls, study_file: str | Path, survey_file: str | Path | None = None) -> Self:
        """The one edge that reads. A study's paths start at its folder, and `survey_file` at the current one."""
        path = Path(study_file)
        study = Study.from_toml(read_file(path, MAX_STUDY_BYTES), str(path))
        paths = {}
        if survey_file is not None:
            paths[str(survey_file)] = Path(survey_file)
            study = study.changed(str(path), survey={"file": str(survey_file)})
        return cls(
            study,
            read_survey(study, lambda name: read_file(paths.get(name, path.parent / name), MAX_FILE_BYTES)),
        )

    @classmethod
    def from_frozen(cls, files: Mapping[str, bytes]) -> Self:
        def member(name: str) -> bytes:
            if name not in files:
                raise GuidebuilderError(f"{name} is missing from the archive.")
            return files[name]

        study = Study.from_toml(member(STUDY), STUDY)
        return cls(study, read_survey(study, member))

    @cached_property
    def sample(self) -> Sample:
        return select_sample(self.study, self.survey)

    @cached_property
    def sample_summary(self) -> SampleSummary:
        return summarise(self.study, self.survey, self.sample)

    @cached_property
    def fit(self) -> Fit:
        fit = fit_additive(self.sample.flats)
        exact = "The features give every rent exactly. Leave out the one that restates the rent."
        refuse([exact] if fit.scale < 1e-12 else [])
        return fit

    @cached_property
    def model_summary(self) -> ModelSummary:
        return summarise_model(self.study, self.sample.flats, self.fit)

    @cached_property
    def guide(self) -> Guide:
        return tabulate(self.study, self.sample, self.fit.model)

    @cached_property
    def printed(self) -> Floats:
        return printed_rents(self.guide.tables, self.study, self.sample)

    @cached_property
    def table_summary(self) -> TableSummary:
        return summarise_tables(self.study, self.sample, self.fit, self.guide, self.printed)

    def results(self, progress: "Progress") -> Results:
        from guidebuilder.challengers.benchmark import run_benchmark

        return Results(
            format=1,
            synthetic=self.study.guide.synthetic,
            sample=self.sample_summary,
            model=self.model_summary,
            tables=self.table_summary,
            benchmark=run_benchmark(self.study, self.sample.flats, progress),
        )

    def row_files(self) -> dict[str, bytes]:
        """The archive's row-by-row results."""
        from guidebuilder.report.listings import exclusions_csv, sample_csv

        return {
            "sample.csv": sample_csv(self.study, self.sample, self.fit.fitted, self.printed),
            "exclusions.csv": exclusions_csv(self.study, self.sample),
        }
