"""guide.json: the binding result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from guidebuilder.errors import GuidebuilderError
from guidebuilder.files import read_file
from guidebuilder.guide.consistency import inconsistencies
from guidebuilder.guide.forms import SURCHARGE_UNITS, Form, Unit
from guidebuilder.guide.labels import WORDS, Labels, Language
from guidebuilder.guide.pricing import Assessment, assess
from guidebuilder.guide.questions import Question, Tally
from guidebuilder.guide.rounding import Number, Rounding
from guidebuilder.guide.tables import Axis, Classes, Span, Table
from guidebuilder.records import Record, load_json

MAX_GUIDE_BYTES = 20_000_000
MAX_TABLES = 250


@dataclass(frozen=True)
class _File:
    """The bytes that a guide was read from. They play no part in whether two guides are equal."""

    content: bytes = field(default=b"", compare=False)


class Update(Record):
    """Says that a guide was adjusted to the market (§ 558d Abs. 2 BGB), and rests on a survey as of `survey_date`.

    `previous` is the digest of the guide that was adjusted, and `factor` what its euros were multiplied by.
    """

    survey_date: date
    method: Literal["index", "sample"]
    factor: Number | None = Field(default=None, gt=0)
    previous: str | None = Field(default=None, pattern="^[0-9a-f]{64}$")


class Guide(Record):
    """A value from `base`, one from each of `surcharges` in its `unit`, and the `span` around the result.

    `form` gives the unit of surcharges that state none. A percentage is one of the base rent or, by `percent_of`,
    of the subtotal before it and its neighbouring percentages. The percentages in `placement` add up to a share
    of the way to the span's upper or lower end. `tallies` count flags, and tables read them like answers.
    `unpriced` has the labels of features that were surveyed and have no effect on the rent.
    """

    format: Literal[1]
    municipality: str
    title: str = ""
    reference_date: date
    valid_from: date | None = None
    valid_until: date | None = None
    update: Update | None = None
    not_covered: tuple[str, ...] = ()
    language: Language
    synthetic: bool
    form: Form
    percent_of: Literal["base", "subtotal"] = "base"
    rounding: Rounding = Rounding()
    area: str
    questions: dict[str, Question]
    tallies: dict[str, Tally] = {}
    unpriced: dict[str, str] = {}
    exclusive: tuple[tuple[str, ...], ...]
    base: Table
    surcharges: tuple[Table, ...] = Field(max_length=MAX_TABLES)
    placement: tuple[Table, ...] = Field(default=(), max_length=MAX_TABLES)
    span: Span
    _file: _File = PrivateAttr(_File())

    @property
    def tables(self) -> tuple[Table, ...]:
        return (self.base, *self.surcharges)

    @property
    def all_tables(self) -> tuple[Table, ...]:
        return (*self.tables, *self.placement, self.span.lower, self.span.upper)

    @property
    def unit(self) -> Unit:
        """Of a built guide's surcharges. Those of a typed-in guide may each have their own."""
        return SURCHARGE_UNITS[self.form]

    @property
    def features(self) -> dict[str, Question]:
        """All that an axis can stand for: the questions and the tallies."""
        return self.questions | {name: tally.question for name, tally in self.tallies.items()}

    @property
    def labels(self) -> Labels:
        return Labels(self.language, self.features)

    @property
    def axes(self) -> list[Axis]:
        return [axis for table in self.all_tables for axis in table.axes]

    @property
    def limits(self) -> dict[str, Classes]:
        """For each question that asks for a number, one class of the answers that all tables cover."""
        found: dict[str, list[Classes]] = {}
        for axis in self.axes:
            if isinstance(axis, Classes) and axis.feature in self.questions:
                found.setdefault(axis.feature, []).append(axis)
        return {name: Classes.common(axes) for name, axes in found.items()}

    @property
    def content(self) -> bytes:
        """The guide.json that this guide was read from, or else the one that it is written as."""
        read = self._file.content
        # A changed copy inherits the file, but is no longer what the file says.
        return read if read and self.from_json(read, "guide.json") == self else self.to_json()

    @property
    def digest(self) -> str:
        """The SHA-256 of `content`, as the PDFs print it."""
        return sha256(self.content).hexdigest()

    def source(self, table: Table) -> str:
        """How one of `all_tables` is cited."""
        of_span = table is self.span.lower or table is self.span.upper
        role = "base" if table.unit == "rent" else "span" if of_span else "surcharge"
        return table.source or WORDS[self.language][role]

    def asked_by(self, table: Table) -> tuple[str, ...]:
        """The questions that decide a flat's cell, those behind a tally included."""
        behind = (self.tallies[name].points if name in self.tallies else [name] for name in table.features)
        return tuple(dict.fromkeys(name for names in behind for name in names))

    def assess(self, answers: Mapping[str, object] | None = None, /, **more: object) -> Assessment:
        """Price one flat. It refuses rather than extrapolate or assume an answer."""
        return assess(self, {**(answers or {}), **more})

    @classmethod
    def load(cls, path: str | Path) -> "Guide":
        """A guide.json, or the TOML file of a typed-in guide."""
        if Path(path).suffix.lower() == ".toml":
            from guidebuilder.guide.typed.loading import load_typed

            return load_typed(Path(path))
        return cls.from_json(read_file(Path(path), MAX_GUIDE_BYTES), str(path))

    @classmethod
    def from_json(cls, content: bytes, source: str) -> Self:
        data = load_json(content, source, Decimal)
        if not isinstance(data, dict) or "base" not in data:
            raise GuidebuilderError(f"{source}: is not a guide. Name a guide.json, or a typed-in guide's TOML file.")
        guide = cls.from_data(data, source)
        guide._file = _File(content)
        return guide

    @field_validator("surcharges", "placement")
    @classmethod
    def _with_units(cls, tables: tuple[Table, ...], known: ValidationInfo) -> tuple[Table, ...]:
        form: Form = "percent" if known.field_name == "placement" else known.data.get("form", "additive")
        return tuple(table.with_default_unit(SURCHARGE_UNITS[form]) for table in tables)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if problems := dict.fromkeys(inconsistencies(self)):
            raise ValueError("\n".join(problems))
        return self
