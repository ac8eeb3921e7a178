"""guide.json: the binding result."""

from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from guidebuilder.errors import GuidebuilderError, quoted, read_file
from guidebuilder.guide.forms import DECIMALS, SURCHARGE_UNITS, Form, Unit
from guidebuilder.guide.labels import Labels, Language
from guidebuilder.guide.pricing import Assessment, assess
from guidebuilder.guide.questions import Question
from guidebuilder.guide.tables import Axis, Choices, Span, Table, rounded
from guidebuilder.records import Record, load_json

MAX_GUIDE_BYTES = 20_000_000


class Guide(Record):
    """A value from `base`, and one from each of `surcharges` in the way that `form` says.

    `unpriced` has the labels of features that were surveyed and have no effect on the rent.
    """

    format: Literal[1]
    municipality: str
    reference_date: date
    language: Language
    synthetic: bool
    form: Form
    area: str
    questions: dict[str, Question]
    unpriced: dict[str, str] = {}
    exclusive: tuple[tuple[str, ...], ...]
    base: Table
    surcharges: tuple[Table, ...]
    span: Span

    @property
    def tables(self) -> tuple[Table, ...]:
        return (self.base, *self.surcharges)

    @property
    def unit(self) -> Unit:
        """Of the surcharges."""
        return SURCHARGE_UNITS[self.form]

    @property
    def labels(self) -> Labels:
        return Labels(self.language, self.questions)

    @property
    def axes(self) -> list[Axis]:
        return [axis for table in (*self.tables, self.span.lower, self.span.upper) for axis in table.axes]

    def assess(self, answers: Mapping[str, object] | None = None, /, **more: object) -> Assessment:
        """Price one flat. It refuses rather than extrapolate or assume an answer."""
        return assess(self, {**(answers or {}), **more})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.from_json(read_file(Path(path), MAX_GUIDE_BYTES), str(path))

    @classmethod
    def from_json(cls, content: bytes, source: str) -> Self:
        data = load_json(content, source, Decimal)
        if not isinstance(data, dict) or "base" not in data:
            raise GuidebuilderError(f"{source}: is not a guide. Name the file public/guide.json of a build.")
        return cls.from_data(data, source)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if problems := list(self._inconsistencies()):
            raise ValueError("\n".join(problems))
        return self

    def _inconsistencies(self) -> Iterator[str]:
        kinds = {name: question.kind for name, question in self.questions.items()}
        if kinds.get(self.area) != "number" or self.area not in (axis.feature for axis in self.base.axes):
            yield "area must name the question for the floor area, which is an axis of the base table."
        units: list[tuple[Table, Unit]] = [(self.base, "rent"), *((table, self.unit) for table in self.surcharges)]
        for table, unit in (*units, (self.span.lower, self.span.unit), (self.span.upper, self.span.unit)):
            if any(value != rounded(value, DECIMALS[unit]) for row in table.values for value in filter(None, row)):
                yield f"has a table in which a value has more than {DECIMALS[unit]} decimals."
        for name in (name for group in self.exclusive for name in group if kinds.get(name) != "flag"):
            yield f"exclusive names {quoted(name)}, which is not a flag."
        for axis in self.axes:
            listed = sorted(axis.answers) if isinstance(axis, Choices) else []
            if axis.feature not in kinds or listed != sorted(self.questions[axis.feature].choices):
                yield f"the table for {quoted(axis.feature)} does not match a question and its answers."
