"""case.toml, as the expert types it."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, Strict, model_validator

from guidebuilder.errors import GuidebuilderError, quoted
from guidebuilder.files import read_file
from guidebuilder.guide import Question
from guidebuilder.guide.labels import Language
from guidebuilder.guide.rounding import Money, Number
from guidebuilder.records import Day, Record, load_toml
from guidebuilder.study.values import Name, Reason

MAX_CASE_BYTES = 500_000


def _number_in(unit: str) -> BeforeValidator:
    """Amounts are read like answers: with a comma or a point, and never guessed where they could mean two things."""

    def read(value: Any) -> Any:
        try:
            number = Question(kind="number", label="", unit=unit).read("", value)
        except GuidebuilderError:
            raise ValueError(f'should be a number in {unit}, such as 12.50 or "12,50", not {quoted(value)}.') from None
        return int(number) if unit == "%" and str(number).isdigit() else number

    return BeforeValidator(read, str | float)


Said = Annotated[Name, BeforeValidator(lambda v: str(v) if isinstance(v, int) else v, str | float | bool)]
Euros = Annotated[Money, Field(gt=0, lt=10**6), _number_in("€")]
PerSquareMetre = Annotated[Money, _number_in("€/m²")]
Share = Annotated[Number, Field(ge=-100, le=100, decimal_places=2), _number_in("%")]
YesOrNo = Annotated[bool, Strict()]


class Claims(Record):
    landlord: Said
    tenant: Said


class Facts(Record):
    """Each of the guide's questions stands in one of the first three. `notes` are the expert's words on any."""

    agreed: dict[str, Said] = {}
    seen: dict[str, Said] = {}
    disputed: dict[str, Claims] = {}
    notes: dict[str, Reason] = {}


class Scope(Record):
    """Whether the flat is of a kind that the guide covers, which no table shows."""

    covered: YesOrNo
    reason: Reason


class Placement(Record):
    """An `amount` on top of the guide's rent, a `percent` of the way to an end of the span, or the `rent` itself."""

    amount: PerSquareMetre | None = None
    percent: Share | None = None
    rent: PerSquareMetre | None = None
    reason: Reason

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if [self.amount, self.percent, self.rent].count(None) != 2:
            raise ValueError("needs exactly one of amount, percent and rent.")
        return self


class RentOwed(Record):
    since: Day
    rent: Euros
    reason: Literal["start", "comparative", "agreed", "modernisation", "operating-costs"]

    @property
    def counts(self) -> bool:
        """Increases under §§ 559 to 560 BGB count towards neither the periods nor the cap."""
        return self.reason not in ("modernisation", "operating-costs")


class Increase(Record):
    """A demand under § 558 BGB that reached the tenant on the valuation date. All amounts are per month."""

    demanded: Euros
    effective: Day | None = None
    cap: Annotated[Literal[15, 20], _number_in("%")]
    regulation: Reason | None = None
    rents: tuple[RentOwed, ...] = Field(min_length=1, max_length=100)
    compensation: Euros | None = None
    third_party_funds: Euros | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if any(a.since >= b.since or a.rent == b.rent for a, b in pairwise(self.rents)):
            raise ValueError("must list its rents by date, the earliest first, and each must differ from the last.")
        if any(owed.reason == "start" for owed in self.rents[1:]):
            raise ValueError('can have reason = "start" only for the first of its rents.')
        if not self.rents[0].counts:
            raise ValueError(f"starts its rents with a change for {self.rents[0].reason}. Add the rent before it.")
        if self.demanded <= self.rents[-1].rent:
            raise ValueError("demands no more than the last of its rents. Give the whole new rent, not the increase.")
        return self


class PreviousIncrease(Record):
    agreed: Day
    amount: Euros


class PreviousRent(Record):
    """What the previous tenant last owed, and the increases agreed with them that are part of it."""

    rent: Euros
    ended: Day
    increases: tuple[PreviousIncrease, ...] = Field(max_length=100)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if any(increase.agreed > self.ended for increase in self.increases):
            raise ValueError("has an increase that was agreed after that tenancy ended. Correct the date.")
        if sum(increase.amount for increase in self.increases) >= self.rent:
            raise ValueError("has increases that make up the whole rent. Give each as the amount that was added.")
        return self


class Modernisation(Record):
    """`before` has the answers that were different without it."""

    completed: Day
    surcharge: Euros
    before: dict[str, Said]


class NewLease(Record):
    """A tenancy that began on the valuation date, for the rent brake. All amounts are per month."""

    rent: Euros
    designated: YesOrNo
    regulation: Reason | None = None
    concluded: Day | None = None
    first_used: Day | None = None
    comprehensively_modernised: YesOrNo = False
    previous: PreviousRent | None = None
    modernisation: Modernisation | None = None
    disclosed: YesOrNo | None = None


class LaterEdition(Record):
    """`guide` is a path from the case file. `facts` has the answers that this edition asks for differently."""

    guide: Reason
    facts: dict[str, Said] = {}


class Case(Record):
    """One flat on one day, as an expert witness puts it to a court."""

    format: Literal[1]
    language: Language = "de"
    expert: Name
    court: Name
    file_number: Name
    flat: Name
    valuation_date: Day
    report_date: Day | None = None
    inspected: Day | None = None
    question: Reason | None = None
    remarks: Reason | None = None
    scope: Scope | None = None
    facts: Facts
    placement: Placement | None = None
    increase: Increase | None = None
    new_lease: NewLease | None = None
    interpolation: LaterEdition | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.increase and self.new_lease:
            raise ValueError("has both increase and new_lease, which need different valuation dates. Make two cases.")
        if self.facts.seen and not self.inspected:
            raise ValueError("has facts seen on site. Add the day of the visit, such as inspected = 2026-11-05.")
        if self.report_date and self.inspected and self.report_date < self.inspected:
            raise ValueError("has its report_date before the day on which the flat was inspected. Correct one.")
        several = self.facts.disputed or (self.new_lease and self.new_lease.modernisation)
        if several and self.placement and self.placement.rent is not None:
            raise ValueError(
                "placement.rent cannot hold for both parties' versions, nor with and without a modernisation. "
                "Give an amount or a percent."
            )
        return self

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.from_toml(read_file(Path(path), MAX_CASE_BYTES), str(path))

    @classmethod
    def from_toml(cls, content: bytes, source: str) -> Self:
        data = load_toml(content, source, "a case", str)
        return cls.from_data(data, source)
