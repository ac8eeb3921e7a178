"""Settings for exclusions, outliers and weights."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from guidebuilder.errors import quoted
from guidebuilder.records import Record
from guidebuilder.spelling import code, fold
from guidebuilder.study.values import Codes, Count, Counts, Name, Positive, Reason, Statement


class Exclusion(Record):
    when: str
    reason: Statement
    kind: Literal["scope", "plausibility"] = "scope"
    provision: Name | None = None


class Decision(Record):
    """What the office decided about single rows, named by identifier or by their row in the file."""

    action: Literal["exclude", "keep"]
    reason: Statement
    ids: Codes = ()
    rows: Counts = ()
    file: Reason | None = None

    @model_validator(mode="after")
    def _names_rows(self) -> Self:
        if not self.ids and not self.rows:
            raise ValueError("needs ids or rows.")
        # Short ones are left alone, as they turn up in any text with a figure.
        if any(len(key) > 3 and fold(key) in fold(self.reason) for key in self.ids):
            raise ValueError("has an identifier in its reason, which is published and archived. Leave it out.")
        return self


class OutlierSettings(Record):
    flag_above: Annotated[Positive, Field(ge=2)] = 3.5
    influence_above: Positive = 0.1
    remove_above: Annotated[Positive, Field(ge=2)] | None = None
    reason: Statement | None = None

    @model_validator(mode="after")
    def _reasoned(self) -> Self:
        if self.remove_above is not None and self.reason is None:
            raise ValueError("needs a reason beside remove_above. The documentation prints it.")
        return self


class WeightSettings(Record):
    column: Name | None = None
    strata: Annotated[dict[Name, dict[Name, Count]], Field(max_length=1)] = {}
    margins: dict[Name, dict[Name, Positive]] = {}
    trim: Annotated[Positive, Field(gt=1)] | None = None

    @property
    def groups(self) -> list[tuple[str, str, Mapping[str, float]]]:
        """The section, variable and group sizes of the strata, and then of each margin."""
        strata = [("strata", name, sizes) for name, sizes in self.strata.items()]
        return [*strata, *(("margins", name, sizes) for name, sizes in self.margins.items())]

    @model_validator(mode="after")
    def _whole_shares(self) -> Self:
        for _, name, sizes in self.groups:
            if len({code(level) for level in sizes}) < max(len(sizes), 1):
                raise ValueError(f"must list each answer to {quoted(name)} once.")
        for name, shares in self.margins.items():
            total = sum(shares.values())
            # Published shares are rounded, so their sum may miss the whole by a little.
            if total < 200 and min(abs(total - 1), abs(total / 100 - 1)) > 0.011:
                raise ValueError(
                    f"has margins for {quoted(name)} that add up to {total:g}. "
                    "Give shares that add up to 1 or to 100, or numbers of dwellings."
                )
        return self
