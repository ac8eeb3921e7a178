"""update.toml: how a guide is adjusted, and what the office says about the new edition."""

import re
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema, model_validator

from guidebuilder.errors import GuidebuilderError
from guidebuilder.records import Day, Record, load_toml
from guidebuilder.study.publication import PublicationSettings
from guidebuilder.study.values import Code, Name, Reason, Statement


def _as_month(value: Any) -> Any:
    parts = re.fullmatch(r"(\d{4})-(\d\d?)(?:-\d\d)?|(?:\d\d?\.)?(\d\d?)[./](\d{4})", str(value).strip())
    if not parts or not 1 <= int(parts[2] or parts[3]) <= 12:
        raise ValueError('should be a month, such as "2026-05".')
    return date(int(parts[1] or parts[4]), int(parts[2] or parts[3]), 1)


def _as_points(value: Any) -> Any:
    if not re.fullmatch(r"[1-9][0-9]{1,2}([.,][0-9]0*)?", text := str(value).strip()):
        raise ValueError("should be the index as it is published, with one decimal, such as 119.3.")
    return Decimal(text.replace(",", ".")).quantize(Decimal("0.1"))


def _as_base(value: Any) -> Any:
    return re.sub(r"\s*=\s*100$", "", value.strip()) if isinstance(value, str) else value


class IndexValue(Record):
    """The consumer price index for a `month`, in the series in which the year `base` is 100."""

    month: Annotated[Day, BeforeValidator(_as_month, str), PlainSerializer(lambda day: f"{day:%Y-%m}")]
    value: Annotated[
        Decimal, BeforeValidator(_as_points), PlainSerializer(float), WithJsonSchema({"type": ["number", "string"]})
    ]
    base: Annotated[int, Field(ge=1990, lt=2200), BeforeValidator(_as_base, int | str)]


class IndexSettings(Record):
    """`source` says where and when the office read the values."""

    old: IndexValue
    new: IndexValue
    source: Statement | None = None


class SampleSettings(Record):
    """`centre` is what the guide's values are. The two reasons are those that § 23 Abs. 3 MsV asks for."""

    study: Reason
    centre: Literal["mean", "median"] | None = None
    simplification_reason: Statement | None = None
    size_reason: Statement | None = None


class UpdateSettings(Record):
    """`previous_published` is the day on which the guide that is adjusted was published.

    `example` has the answers of the flat for the worked example.
    """

    format: Literal[1]
    title: Name | None = None
    reference_date: Day | None = None
    previous_published: Day | None = None
    example: dict[Name, Code] = {}
    index: IndexSettings | None = None
    sample: SampleSettings | None = None
    publication: PublicationSettings = PublicationSettings()

    @classmethod
    def from_toml(cls, content: bytes, source: str) -> Self:
        data = load_toml(content, source, "an update")
        if "survey" in data:
            raise GuidebuilderError(f"{source}: is a study. Name it as sample.study in an update file of its own.")
        return cls.from_data(data, source)

    def to_toml(self) -> bytes:
        return tomli_w.dumps(self.model_dump(exclude_none=True)).encode()

    @model_validator(mode="after")
    def _one_method(self) -> Self:
        if (self.index is None) == (self.sample is None):
            raise ValueError("needs either [index] or [sample], and not both.")
        return self
