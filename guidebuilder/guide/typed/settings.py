"""The TOML file of a typed-in guide, as typed."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, Strict, StringConstraints, model_validator

from guidebuilder.errors import GuidebuilderError, listing
from guidebuilder.guide.format import MAX_TABLES, Update
from guidebuilder.guide.forms import Mode
from guidebuilder.guide.labels import Language
from guidebuilder.guide.rounding import Rounding
from guidebuilder.records import Day, Record, load_toml


def _as_text(value: Any) -> Any:
    """Numbers, truth values and lists are read like what stands in a table's cell."""
    if isinstance(value, list):
        return " | ".join(map(str, value))
    return str(value) if isinstance(value, int) else value


def _as_levels(value: Any) -> Any:
    if isinstance(value, list):
        return {str(answer): str(answer) for answer in value}
    return value


Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=5000)]
Name = Annotated[Text, StringConstraints(min_length=1, max_length=300)]
Entry = Annotated[Name, BeforeValidator(_as_text, str | float | bool | list[str | float])]


class TypedQuestion(Record):
    """With `answers` it is a category. With neither those nor a `kind` it asks for yes or no."""

    label: Name
    kind: Literal["area", "year", "count", "number"] | None = None
    answers: Annotated[dict[Name, Name], BeforeValidator(_as_levels, list[str] | dict[str, str])] = {}
    definition: Text = ""
    unit: Text = ""
    range: Entry | None = None
    decimals: int | None = Field(default=None, ge=0, le=4)
    rounding: Mode = "half-up"

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.kind and self.answers:
            raise ValueError("has both a kind and answers. Keep one.")
        if not self.kind and (self.range or self.unit):
            raise ValueError('has a range or a unit, so it needs a kind: "area", "year", "count" or "number".')
        if {"decimals", "rounding"} & self.model_fields_set and (
            self.decimals is None or self.kind not in ("area", "number")
        ):
            raise ValueError('can be rounded only with decimals, and the kind "area" or "number".')
        return self


class TypedTally(Record):
    """Each flag in `plus` counts 1 and each in `minus` −1. `points` has any others."""

    label: Name
    definition: Text = ""
    plus: tuple[Name, ...] = ()
    minus: tuple[Name, ...] = ()
    points: dict[Name, Annotated[int, Strict(), Field(gt=-1000, lt=1000)]] = {}

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        names = [*self.plus, *self.minus, *self.points]
        if not names or len(set(names)) < len(names):
            raise ValueError("needs flags under plus, minus or points, and each of them once.")
        return self


class Block(Record):
    """A table of the brochure: in a `file`, or as `values` for the classes or answers of the question `by`."""

    source: Name
    title: Text = ""
    when: dict[Name, Entry] = {}
    file: Name | None = None
    sheet: Name | None = None
    rows: Name | None = None
    columns: Name | None = None
    headers: dict[Text, Text] = {}
    by: Name | None = None
    values: dict[Name, Entry] = {}

    @property
    def ways(self) -> dict[str, object]:
        """The settings that can hold the table's values."""
        return {"file": self.file, "values": self.values}

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(map(bool, self.ways.values())) != 1:
            raise ValueError(f"needs exactly one of {listing(self.ways, last='or')}.")
        for first, second in (("by", "values"), ("rows", "columns")):
            if bool(getattr(self, first)) != bool(getattr(self, second)):
                raise ValueError(f"needs {first} and {second} together.")
        if not self.file and (self.sheet or self.rows or self.headers):
            raise ValueError("has sheet, rows, columns or headers, which need a file.")
        return self


class Placement(Block):
    """It may also be one `value`, or `items`: a value for each of several flags. `otherwise` fills its gaps."""

    value: Entry | None = None
    items: dict[Name, Entry] = {}
    otherwise: Entry | None = None

    @property
    def ways(self) -> dict[str, object]:
        return super().ways | {"value": self.value, "items": self.items}


class Surcharge(Placement):
    unit: Literal["euro", "percent", "factor"]


class TypedSpan(Block):
    """Each of `values` is a pair of a lower and an upper value. `lower` and `upper` hold for all flats."""

    unit: Literal["euro", "percent"]
    lower: Entry | None = None
    upper: Entry | None = None

    @property
    def ways(self) -> dict[str, object]:
        return super().ways | {"lower with upper": self.lower or self.upper}


class Example(Record):
    """The brochure's own worked example. A flag that `answers` leaves out is answered with no."""

    answers: dict[Name, Entry]
    rent: Entry


_Question = Annotated[
    TypedQuestion,
    BeforeValidator(lambda value: {"label": value} if isinstance(value, str) else value, str | TypedQuestion),
]
_OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, dict) else value, Block | list[Block])


class TypedUpdate(Update):
    survey_date: Day


class TypedGuide(Record):
    """A guide typed in from its brochure. A question that is only a text asks for yes or no."""

    format: Literal[1]
    municipality: Name
    title: Text = ""
    reference_date: Day
    valid_from: Day | None = None
    valid_until: Day | None = None
    update: TypedUpdate | None = None
    not_covered: tuple[Name, ...] = ()
    language: Language = "de"
    synthetic: bool = False
    percent_of: Literal["base", "subtotal"] = "base"
    surcharges_move_span: bool | None = None
    exclusive: tuple[tuple[Name, ...], ...] = ()
    rounding: Rounding = Rounding()
    questions: Annotated[dict[Name, _Question], Field(max_length=500)]
    tallies: Annotated[dict[Name, TypedTally], Field(max_length=MAX_TABLES)] = {}
    base: Annotated[tuple[Block, ...], Field(min_length=1, max_length=MAX_TABLES), _OneOrMore]
    surcharges: Annotated[tuple[Surcharge, ...], Field(max_length=MAX_TABLES)] = ()
    placement: Annotated[tuple[Placement, ...], Field(max_length=MAX_TABLES)] = ()
    span: TypedSpan | None = None
    examples: Annotated[tuple[Example, ...], Field(max_length=50)] = ()

    @classmethod
    def from_toml(cls, content: bytes, source: str) -> Self:
        data = load_toml(content, source, "a guide", str)
        if "survey" in data:
            raise GuidebuilderError(f"{source}: is a study, not a guide. Build it, and name public/guide.json.")
        return cls.from_data(data, source)
