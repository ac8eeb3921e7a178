"""A whole study, and the rules that hold between its sections."""

import tomllib
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import tomli_w
from charset_normalizer import from_bytes
from pydantic import Field, model_validator

from guidebuilder.errors import GuidebuilderError, quoted, suggestion
from guidebuilder.records import Record
from guidebuilder.spelling import ENCODINGS
from guidebuilder.study.cleaning import Decision, Exclusion, OutlierSettings, WeightSettings
from guidebuilder.study.modelling import BenchmarkSettings, FeatureSettings, ModelSettings, TableSettings
from guidebuilder.study.reading import ColumnSettings, Lookup, SurveySettings
from guidebuilder.study.values import Count, Day, Name
from guidebuilder.study.variables import Variables, plan_variables

MAX_STUDY_BYTES = 1_000_000


class GuideSettings(Record):
    municipality: Name
    reference_date: Day
    language: Literal["de"] = "de"
    dwellings: Count | None = None
    synthetic: bool = False


class Study(Record):
    format: Literal[1]
    guide: GuideSettings
    survey: SurveySettings
    columns: dict[Name, ColumnSettings] = {}
    lookups: Annotated[dict[Name, Lookup], Field(max_length=50)] = {}
    derived: Annotated[dict[Name, str], Field(max_length=500)] = {}
    exclude: Annotated[tuple[Exclusion, ...], Field(max_length=200)] = ()
    decisions: tuple[Decision, ...] = ()
    outliers: OutlierSettings = OutlierSettings()
    weights: WeightSettings = WeightSettings()
    features: Annotated[dict[Name, FeatureSettings], Field(min_length=1, max_length=200)]
    model: ModelSettings = ModelSettings()
    tables: TableSettings = TableSettings()
    benchmark: BenchmarkSettings = BenchmarkSettings()

    @classmethod
    def from_toml(cls, content: bytes, source: str) -> Self:
        try:
            data = tomllib.loads(str(from_bytes(content, cp_isolation=ENCODINGS).best() or ""))
        except (ValueError, RecursionError) as error:
            raise GuidebuilderError(
                f"{source}: is not a study in TOML: {error}. Text needs straight quotes, a date looks like "
                "2026-05-01, and a path takes forward slashes."
            ) from None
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

    def label(self, name: str) -> str:
        feature = self.features.get(name)
        return (feature and feature.label) or ("Wohnfläche" if name == self.survey.area else name)

    def levels(self, name: str) -> dict[str, str]:
        return self.features[name].levels if name in self.features else {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        problems = list(self._inconsistencies())
        try:
            self.variables  # noqa: B018  (planning is the check)
        except GuidebuilderError as error:
            problems.extend(error.problems)
        if problems:
            raise ValueError("\n".join(problems))
        return self

    def _inconsistencies(self) -> Iterator[str]:
        flags = [name for name, feature in self.features.items() if feature.kind == "flag"]
        for group in self.model.exclusive:
            if len(set(group)) < len(group):
                yield "model.exclusive names a flag twice in one group."
            for name in (name for name in group if name not in flags):
                yield f"model.exclusive names {quoted(name)}, which is not a flag. {suggestion(name, flags)}"
            for name in (name for name in group if name in flags and self.features[name].impute):
                yield f"features.{name} cannot be imputed, as that could set flags that exclude each other."
        area = self.survey.area
        numbers = [name for name, feature in self.features.items() if feature.is_number and name != area]
        if (columns := self.tables.columns) and columns not in numbers:
            yield f"tables.columns must name a number feature besides the area. {suggestion(columns, numbers)}"
        if area in self.features and self.features[area].impute:
            yield f"features.{area} cannot be imputed, as the rent per m² depends on it."
        for name in (name for name in self.features if "=" in name):
            yield f'features has {quoted(name)}, but a name cannot contain "=". Rename it under [columns].'
        files = self.survey.file
        if len(set(files)) < len(files):
            yield "survey.file names a file twice."
        for name, column in self.columns.items():
            if name in self.survey.keys and column.blank is not None:
                yield f"columns.{name}.blank cannot be set for an identifier."
            if len(column.per_file) not in (0, len(files)):
                yield f"columns.{name}.per_file needs one value for each of the {len(files)} survey files."
        for number, decision in enumerate(self.decisions, 1):
            if decision.ids and not self.survey.id:
                yield f"decisions[{number}] uses ids, so survey.id must name the column that holds them."
            if decision.rows and (decision.file or len(files) > 1) and decision.file not in files:
                yield f"decisions[{number}] needs the file that its rows are in. {suggestion('', files)}"
