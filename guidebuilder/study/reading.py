"""Settings for the survey's files and columns."""

from typing import Literal, Self

from pydantic import StrictBool, StrictFloat, model_validator

from guidebuilder.records import Record
from guidebuilder.study.values import Code, Codes, Count, Description, Name, Names, Paths, Reason

DecimalSign = Literal[".", ","]
DateOrder = Literal["day-first", "month-first"]


class SurveySettings(Record):
    file: Paths
    sheet: Names = ()
    delimiter: Literal[";", ",", "\t", "|", " "] | None = None
    source: Description = ""
    rent: Name | None = None
    rent_per_m2: Name | None = None
    area: Name
    id: Name | None = None
    landlord: Name | None = None
    building: Name | None = None
    tenancy_start: Name | None = None
    last_change: Name | None = None
    price_bound: Name | None = None
    duplicates: Literal["stop", "keep-first", "keep-last"] = "stop"
    contacted: Count | None = None
    missing: Codes = ()
    decimal: DecimalSign | None = None
    date_order: DateOrder | None = None

    @model_validator(mode="after")
    def _one_rent(self) -> Self:
        if (self.rent is None) == (self.rent_per_m2 is None):
            raise ValueError("needs either rent (the monthly net cold rent) or rent_per_m2, and not both.")
        if len(self.sheet) not in (0, 1, len(self.file)):
            raise ValueError("needs one sheet for all files, or one for each. Repeat a file to stack its sheets.")
        if len(set(self.sources)) < len(self.file):
            raise ValueError("names a file twice. To stack its sheets, list one for each entry under sheet.")
        return self

    @property
    def sources(self) -> tuple[str, ...]:
        """What messages and decisions call each of the stacked tables."""
        if len(self.sheet) < 2:
            return self.file
        return tuple(f"{file} [{sheet}]" for file, sheet in zip(self.file, self.sheet, strict=True))

    @property
    def rent_column(self) -> str:
        return self.rent or self.rent_per_m2 or ""

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that are archived as serial numbers."""
        return tuple(name for name in (self.id, self.landlord, self.building) if name)


class ColumnSettings(Record):
    header: Names = ()
    type: Literal["number", "flag", "date", "text"] | None = None
    missing: Codes = ()
    blank: StrictBool | StrictFloat | Name | None = None
    decimal: DecimalSign | None = None
    date_order: DateOrder | None = None
    yes: Codes = ()
    no: Codes = ()
    optional: bool = False
    per_file: Codes = ()


class Lookup(Record):
    """A value from a side table: the row whose `key` cell equals the flat's answer to `by`."""

    file: Reason
    sheet: Name | None = None
    by: Name
    key: Name
    value: Name
    otherwise: Code | None = None
