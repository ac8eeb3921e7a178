"""A whole study, and the rules that hold between its sections."""

import re
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import Field, model_validator

from guidebuilder.errors import GuidebuilderError
from guidebuilder.guide.labels import WORDS, Language
from guidebuilder.records import Day, Record, load_toml
from guidebuilder.spelling import THOUSANDS_POINT
from guidebuilder.study.cleaning import Decision, Exclusion, OutlierSettings, WeightSettings
from guidebuilder.study.contradictions import contradictions, unknown
from guidebuilder.study.modelling import (
    BenchmarkSettings,
    FeatureSettings,
    ModelSettings,
    SelectionSettings,
    TableSettings,
)
from guidebuilder.study.publication import PublicationSettings
from guidebuilder.study.reading import ColumnSettings, Lookup, SurveySettings
from guidebuilder.study.values import Count, Name
from guidebuilder.study.variables import Variables, plan_variables

MAX_STUDY_BYTES = 1_000_000
UNNAMED = "Gemeinde"  # a draft's municipality


def _decimal(text: str) -> float:
    if re.fullmatch(THOUSANDS_POINT, text):
        raise ValueError(f"{text} has a decimal point. Write thousands without one, and decimals without a final 0")
    return float(text)


class GuideSettings(Record):
    municipality: Name
    title: Name | None = None
    reference_date: Day
    language: Language = "de"
    dwellings: Count | None = None
    synthetic: bool = False


class Study(Record):
    format: Literal[1]
    guide: GuideSettings
    publication: PublicationSettings = PublicationSettings()
    survey: SurveySettings
    labels: dict[Name, Name] = {}
    columns: dict[Name, ColumnSettings] = {}
    lookups: Annotated[dict[Name, Lookup], Field(max_length=50)] = {}
    derived: Annotated[dict[Name, str], Field(max_length=500)] = {}
    exclude: Annotated[tuple[Exclusion, ...], Field(max_length=200)] = ()
    decisions: tuple[Decision, ...] = ()
    outliers: OutlierSettings = OutlierSettings()
    weights: WeightSettings = WeightSettings()
    features: Annotated[dict[Name, FeatureSettings], Field(min_length=1, max_length=200)]
    model: ModelSettings = ModelSettings()
    selection: SelectionSettings | None = None
    tables: TableSettings = TableSettings()
    benchmark: BenchmarkSettings = BenchmarkSettings()

    @classmethod
    def from_toml(cls, content: bytes, source: str) -> Self:
        data = load_toml(content, source, "a study", _decimal)
        return cls.from_data(data, source)

    def to_toml(self) -> bytes:
        return tomli_w.dumps(self.model_dump(exclude_none=True)).encode()

    def changed(self, source: str, **sections: dict[str, Any]) -> Self:
        """The study with some settings replaced, and checked again."""
        data = self.model_dump(exclude_none=True)
        return self.from_data(data | {name: data[name] | new for name, new in sections.items()}, source)

    @cached_property
    def variables(self) -> Variables:
        return plan_variables(self)

    @property
    def cluster(self) -> str | None:
        """The column whose flats are not taken to be independent."""
        survey = self.survey
        choices = {"auto": survey.landlord or survey.building, "landlord": survey.landlord, "building": survey.building}
        return choices.get(self.model.cluster)

    def label(self, name: str) -> str:
        """What the documents call a value."""
        feature, column = self.features.get(name), self.columns.get(name)
        area = name == self.survey.area and WORDS[self.guide.language]["area"]
        header = column and next(iter(column.header), None)
        return (feature and feature.label) or self.labels.get(name) or area or header or name.replace("_", " ")

    def effect_label(self, name: str) -> str:
        """For names such as "bath", "location=2" and "bath:location=2"."""
        parts = (part.partition("=") for part in name.split(":"))
        labels = ((self.label(own), self.levels(own).get(level, level)) for own, _, level in parts)
        return " × ".join(": ".join(filter(None, pair)) for pair in labels)

    def levels(self, name: str) -> dict[str, str]:
        return self.features[name].levels if name in self.features else {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        problems = list(contradictions(self))
        try:
            known = [*self.variables.types, *self.columns, *self.derived, *self.lookups]
            problems.extend(unknown("labels", self.labels, known, "a value of the study"))
        except GuidebuilderError as error:
            problems.extend(error.problems)
        if problems:
            raise ValueError("\n".join(problems))
        return self
