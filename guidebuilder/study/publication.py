"""Settings for what the documents say about their publisher, and for the office's own files."""

from collections.abc import Iterator
from datetime import date
from typing import Annotated, Self

from pydantic import Field, model_validator

from guidebuilder.records import Day, Record
from guidebuilder.study.values import Count, Name, Names, Paths, Reason, Statement

MAX_DIRECTORY_COLUMNS = 5


class Recognition(Record):
    """Who has recognised the guide as qualified, and when, in the office's words."""

    authority: Statement | None = None
    landlords: Statement | None = None
    tenants: Statement | None = None

    @property
    def given(self) -> dict[str, str]:
        return {party: text for party, text in self if text}

    @property
    def suffices(self) -> bool:
        """§ 558d Abs. 1 Satz 1 BGB."""
        return bool(self.authority or (self.landlords and self.tenants))


class DirectorySettings(Record):
    file: Reason
    sheet: Name | None = None
    columns: Annotated[Names, Field(max_length=MAX_DIRECTORY_COLUMNS)] = ()


class PublicationSettings(Record):
    publisher: Name | None = None
    inhabitants: Count | None = None
    published: Day | None = None
    valid_from: Day | None = None
    valid_until: Day | None = None
    recognition: Recognition = Recognition()
    texts: Paths | None = None
    logo: Reason | None = None
    colour: Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$")] | None = None
    directory: DirectorySettings | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        for name, day in (("valid_from", self.valid_from), ("published", self.published)):
            if day and self.valid_until and self.valid_until < day:
                raise ValueError(f"has valid_until before {name}. Correct one of them.")
        return self

    def too_early(self, reference_date: date) -> Iterator[str]:
        for name in ("published", "valid_until"):
            if (day := getattr(self, name)) and day < reference_date:
                yield f"publication.{name} is before the reference date. Correct one of them."
