"""The rent brake of §§ 556d to 556f BGB, with the exceptions that the expert declares."""

from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal, Self

from guidebuilder import law
from guidebuilder.casework.case import NewLease
from guidebuilder.casework.increase import highest_by
from guidebuilder.errors import refuse
from guidebuilder.guide.rounding import Money
from guidebuilder.records import Record

Exemption = Literal["not_designated", "new_building", "comprehensive"]
Ground = Literal["comparative", "previous", "modernisation"]


class BrakeLimit(Record):
    """`highest` is the largest of the `grounds`, which do not add up."""

    grounds: dict[Ground, Money]
    unmodernised: Money | None
    highest: Money
    set_by: Ground
    excess: Money


class BrakeTerms(Record):
    """What does not depend on the comparative rent.

    `previous` and `surcharge` are None unless they count. `left_out` are the previous tenant's increases from
    `last_year` on. A modernisation counts from `modernised_from` on.
    """

    rent: Money
    exemption: Exemption | None
    last_year: date | None
    left_out: Money
    previous: Money | None
    modernised_from: date
    surcharge: Money | None

    @classmethod
    def of(cls, lease: NewLease, start: date) -> Self:
        refuse(list(_impossible(lease, start)))
        usable = lease.disclosed is not False  # § 556g Abs. 1a Satz 2 BGB
        exemptions: dict[Exemption, bool] = {
            "not_designated": not lease.designated,
            "new_building": usable and (lease.first_used or date.min) > law.NEW_BUILDING_AFTER.value,
            "comprehensive": usable and lease.comprehensively_modernised,
        }
        last_year, left_out = None, Decimal()
        if previous := lease.previous:
            last_year = law.months_after(previous.ended + timedelta(1), -law.PREVIOUS_RENT_MONTHS.value)
            left_out += sum(increase.amount for increase in previous.increases if increase.agreed >= last_year)
        works, modernised_from = lease.modernisation, law.months_after(start, -law.MODERNISATION_MONTHS.value)
        return cls(
            rent=lease.rent,
            exemption=next((name for name, holds in exemptions.items() if holds), None),
            last_year=last_year,
            left_out=left_out,
            previous=previous.rent - left_out if previous and usable else None,
            modernised_from=modernised_from,
            surcharge=works.surcharge if works and usable and works.completed >= modernised_from else None,
        )

    def limit(self, monthly: Decimal, unmodernised: Decimal | None) -> BrakeLimit | None:
        """None if the brake does not apply, or if the guide has no value for the flat before its modernisation."""
        if self.exemption or (self.surcharge and unmodernised is None):
            return None
        grounds: dict[Ground, Decimal] = {"comparative": highest_by(monthly, law.BRAKE_PERCENT.value)}
        if self.previous:
            grounds["previous"] = self.previous
        if self.surcharge and unmodernised:
            grounds["modernisation"] = highest_by(unmodernised, law.BRAKE_PERCENT.value) + self.surcharge
        best = max(grounds, key=grounds.__getitem__)
        excess = max(self.rent - grounds[best], Decimal())
        return BrakeLimit(grounds=grounds, unmodernised=unmodernised, highest=grounds[best], set_by=best, excess=excess)


def _impossible(lease: NewLease, start: date) -> Iterator[str]:
    if lease.designated and (lease.concluded or start) > law.BRAKE_ENDS.value:
        yield (
            f"new_lease.designated: no designation runs past {law.BRAKE_ENDS.value} ({law.BRAKE_ENDS.source}). "
            "If the lease was concluded by then, give that day as new_lease.concluded."
        )
    days = {
        "first_used": lease.first_used,
        "previous.ended": lease.previous and lease.previous.ended,
        "modernisation.completed": lease.modernisation and lease.modernisation.completed,
    }
    for name in (name for name, day in days.items() if day and day > start):
        yield f"new_lease.{name} lies after the valuation date, on which this tenancy began. Correct one of them."
