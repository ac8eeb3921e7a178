"""An update's computation, from the previous guide and the settings to guide and results. `verify` runs it too."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from guidebuilder import law
from guidebuilder.editions.index import index_problems, months_between
from guidebuilder.editions.market import Market, Priced
from guidebuilder.editions.results import UpdateResults, duties, sample_duties
from guidebuilder.editions.scaling import Ratio, date_problems, updated
from guidebuilder.editions.settings import UpdateSettings
from guidebuilder.editions.typical import example_flat
from guidebuilder.errors import GuidebuilderError, quoted, refuse
from guidebuilder.files import read_file
from guidebuilder.guide import Guide
from guidebuilder.office.voice import Voice
from guidebuilder.pipeline.inheritance import Predecessor
from guidebuilder.records import load_toml
from guidebuilder.report.listings import exclusions_csv, sample_csv
from guidebuilder.report.wording import wording
from guidebuilder.sample.summary import summarise
from guidebuilder.seal.archive import member
from guidebuilder.spelling import fold
from guidebuilder.study.settings import MAX_STUDY_BYTES
from guidebuilder.survey.cells import MAX_FILE_BYTES
from guidebuilder.survey.freeze import STUDY, freeze

if TYPE_CHECKING:
    from guidebuilder.pipeline.stages import Stages

SETTINGS, PREVIOUS = "update.toml", "previous-guide.json"


@dataclass(frozen=True)
class Adjustment:
    """`source` names the settings in messages. `stages` are those of the new sample, if there is one."""

    predecessor: Predecessor
    settings: UpdateSettings
    source: str
    read_voice: Callable[[], Voice]
    stages: "Stages | None"

    @classmethod
    def from_files(cls, guide_file: str | Path, settings_file: str | Path, survey: str | Path | None = None) -> Self:
        """Paths in the settings start at their folder."""
        previous, path = Predecessor.load(Path(guide_file)), Path(settings_file)
        settings, stages = UpdateSettings.from_toml(read_file(path, MAX_STUDY_BYTES), str(path)), None
        if settings.sample:
            from guidebuilder.pipeline.stages import Stages

            _require_no_publication(study := path.parent / settings.sample.study, path)
            stages = Stages.from_files(study, survey)
        elif survey:
            raise GuidebuilderError(f"{path}: adjusts by the index, so there is no survey to replace.")
        voice = partial(Voice.read, settings.publication, lambda name: read_file(path.parent / name, MAX_FILE_BYTES))
        return cls(previous, settings, str(path), voice, stages)

    @classmethod
    def from_frozen(cls, files: Mapping[str, bytes]) -> Self:
        settings, stages = UpdateSettings.from_toml(member(files, SETTINGS), SETTINGS), None
        if settings.sample:
            from guidebuilder.pipeline.stages import Stages

            stages = Stages.from_frozen(files)
        voice = partial(Voice.read, settings.publication, partial(member, files), True)
        previous = Predecessor(Guide.from_json(member(files, PREVIOUS), PREVIOUS))
        return cls(previous, settings, SETTINGS, voice, stages)

    def __post_init__(self) -> None:
        if earlier := self.previous.update:
            due = law.months_after(earlier.survey_date, law.REBUILD_MONTHS.value)
            raise GuidebuilderError(
                f"This guide is already an update of the survey as of {earlier.survey_date}, and cannot be adjusted "
                f"again. It has to be built anew, as of {due} at the latest ({law.REBUILD_MONTHS.source})."
            )
        refuse([f"{self.source}: {problem}" for problem in self._problems()])

    def frozen(self) -> dict[str, bytes]:
        """The inputs, with every default written out."""
        publication, files = self.voice.frozen()
        example = self.settings.example or self.predecessor.example
        changes = {"publication": publication, "reference_date": self.reference_date, "example": example}
        if self.stages and self.settings.sample:
            files |= freeze(self.stages.study, self.stages.survey)
            changes["sample"] = self.settings.sample.model_copy(
                update={"study": STUDY, "centre": self.settings.sample.centre or "mean"}
            )
        return files | {SETTINGS: self.settings.model_copy(update=changes).to_toml(), PREVIOUS: self.previous.content}

    @property
    def previous(self) -> Guide:
        return self.predecessor.guide

    @cached_property
    def own_voice(self) -> Voice:
        return self.read_voice()

    @cached_property
    def voice(self) -> Voice:
        return self.predecessor.completed(self.own_voice)

    @property
    def reference_date(self) -> date:
        """The sample's, or else as long after the previous one as the index values are apart."""
        if self.stages:
            return self.stages.study.guide.reference_date
        assert self.settings.index
        months = months_between(self.settings.index.old.month, self.settings.index.new.month)
        return self.settings.reference_date or law.months_after(self.previous.reference_date, months)

    @cached_property
    def priced(self) -> Priced | None:
        reason = wording(self.previous.language)["updating"]["not_priced"]
        return Priced.of(self.previous, self.stages.study, self.stages.sample, reason) if self.stages else None

    @cached_property
    def market(self) -> Market | None:
        sample = self.settings.sample
        return self.priced.market(sample.centre or "mean") if self.priced and sample else None

    @cached_property
    def guide(self) -> Guide:
        synthetic = self.previous.synthetic or bool(self.stages and self.stages.study.guide.synthetic)
        return updated(
            self.previous, self.settings, self.reference_date, Ratio.of(self.settings, self.market), synthetic
        )

    @cached_property
    def results(self) -> UpdateResults:
        declared, summary = self.voice.texts, None
        checklist = list(duties(self.previous, self.guide, self.settings, declared))
        if self.stages and self.priced and self.market and self.settings.sample:
            summary = summarise(self.stages.study, self.stages.survey, self.priced.sample)
            checklist += sample_duties(
                self.guide, self.settings.sample, self.stages.study, summary, self.market, declared
            )
        return UpdateResults(
            format=1,
            synthetic=self.guide.synthetic,
            factor=float(Ratio.of(self.settings, self.market).factor),
            sample=summary,
            market=self.market,
            checklist=tuple(checklist),
        )

    def row_files(self) -> dict[str, bytes]:
        """The archive's row-by-row results. The previous guide stands in the model's place."""
        if not (priced := self.priced):
            return {}
        return {
            "sample.csv": sample_csv(priced.sample, priced.rents, priced.rents),
            "exclusions.csv": exclusions_csv(priced.study, priced.sample),
        }

    def _problems(self) -> Iterator[str]:
        previous, settings = self.previous, self.settings
        yield from date_problems(previous, settings, self.reference_date)
        try:
            previous.assess(settings.example or example_flat(previous))
        except GuidebuilderError as error:
            yield from (f"example: {problem}" for problem in error.problems)
        if settings.index:
            yield from index_problems(settings.index, previous.reference_date, self.reference_date)
        if not (self.stages and settings.sample):
            return
        study = self.stages.study
        if settings.reference_date not in (None, self.reference_date):
            yield f"reference_date is not the study's, {self.reference_date}. Correct one of them."
        if fold(study.guide.municipality) != fold(previous.municipality):
            yield f"the study is not for {quoted(previous.municipality)}, as the guide is. Check guide.municipality."
        if study.guide.language != previous.language:
            yield f'the guide has language = "{previous.language}". Set the same in the study.'
        if previous.span.unit == "rent" and not settings.sample.centre:
            yield 'set sample.centre to "mean" or "median", whichever the middle values of the guide\'s cells are.'


def _require_no_publication(study: Path, settings: Path) -> None:
    """Before the study is checked, which would first ask to correct the dates of the earlier edition."""
    section = load_toml(read_file(study, MAX_STUDY_BYTES), str(study), "a study").get("publication")
    if isinstance(section, dict) and any(section.values()):
        raise GuidebuilderError(
            f"{settings}: the study has a [publication]. Move it to this file, with the dates of the new edition."
        )
