"""A rent increase under § 558 BGB: the waiting periods, the cap, and the highest rent that they leave."""

from datetime import date, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Literal, Self

from guidebuilder import law
from guidebuilder.casework.case import Increase
from guidebuilder.casework.working_days import working_day
from guidebuilder.errors import GuidebuilderError
from guidebuilder.guide.rounding import Money, rounded
from guidebuilder.records import Record


class Period(Record):
    """It began with the day `start` and is over from the day `earliest` on. It is `kept` if `actual` is no earlier.

    § 193 BGB speaks of periods within which something is to be done, so we do not apply it to one that must be waited
    out. A court that does gets `if_moved` for `earliest`, and up to `if_moved_locally` with its state's own holidays.
    """

    start: date
    last_day: date
    earliest: date
    actual: date
    kept: bool
    if_moved: date
    if_moved_locally: date

    @classmethod
    def of(cls, start: date, months: int, actual: date) -> Self:
        earliest = law.first_day_after(start, months)
        last_day = earliest - timedelta(1)
        return cls(
            start=start,
            last_day=last_day,
            earliest=earliest,
            actual=actual,
            kept=actual >= earliest,
            if_moved=working_day(last_day, local_holidays=False) + timedelta(1),
            if_moved_locally=working_day(last_day, local_holidays=True) + timedelta(1),
        )


class IncreaseLimit(Record):
    """`highest` is the lowest of the comparative rent, the cap and the demand, but no less than the present rent."""

    comparative: Money
    highest: Money
    set_by: Literal["demand", "cap", "comparative", "present"]
    increase: Money
    excess: Money


class IncreaseTerms(Record):
    """What does not depend on the comparative rent.

    The cap starts from `base`, the rent owed on `base_day`, and `uncounted` are the changes since then under
    §§ 559 to 560 BGB. `was_lower` says that the rent fell below `base` in between. `only_unmoved` says that
    the demand is `in_time`, but might not be if § 193 BGB moved the end of a period.
    """

    effective: date
    year: Period
    unchanged: Period
    in_time: bool
    only_unmoved: bool
    present: Money
    demanded: Money
    third_party_funds: Money
    base_day: date
    base: Money
    capped: Money
    uncounted: Money
    compensated: Money | None
    cap: Money
    was_lower: bool

    @classmethod
    def of(cls, increase: Increase, received: date) -> Self:
        rents, first = increase.rents, increase.rents[0]
        by_law = law.months_after(received.replace(day=1), law.EFFECTIVE_MONTH.value)
        effective = max(by_law, increase.effective or by_law)
        looked_back = law.months_after(effective, -law.CAP_MONTHS.value)
        if first.since > looked_back and first.reason != "start":
            raise GuidebuilderError(
                f"increase.rents must reach back to {looked_back}, three years before the increase takes effect, "
                'or begin with reason = "start". Add the earlier rent.'
            )
        if rents[-1].since >= effective:
            raise GuidebuilderError(
                f"increase.rents has a rent since {rents[-1].since}, but the increase takes effect on {effective}. "
                "List only the rents before it, and check that valuation_date is the day the demand was received."
            )
        changes = [(owed, owed.rent - before.rent) for before, owed in pairwise(rents)]
        changed = max((owed.since for owed, _ in changes if owed.counts), default=first.since)
        raised = max((owed.since for owed, by in changes if owed.counts and by > 0), default=first.since)
        year = Period.of(raised, law.DEMAND_MONTHS.value, received)
        unchanged = Period.of(changed, law.UNCHANGED_MONTHS.value, effective)

        base_day = max(looked_back, first.since)
        base = [owed.rent for owed in rents if owed.since <= base_day][-1]
        capped = highest_by(base, increase.cap)
        uncounted = sum((by for owed, by in changes if owed.since > base_day and not owed.counts), Decimal())
        compensated = increase.compensation and rents[-1].rent + increase.compensation
        return cls(
            effective=effective,
            year=year,
            unchanged=unchanged,
            in_time=year.kept and unchanged.kept,
            only_unmoved=year.kept and unchanged.kept and any(p.actual < p.if_moved_locally for p in (year, unchanged)),
            present=rents[-1].rent,
            demanded=increase.demanded,
            third_party_funds=increase.third_party_funds or Decimal(),
            base_day=base_day,
            base=base,
            capped=capped,
            uncounted=uncounted,
            compensated=compensated,
            cap=max(capped + uncounted, compensated or Decimal()),
            was_lower=any(owed.rent < base for owed in rents if owed.since > base_day),
        )

    def limit(self, monthly: Decimal) -> IncreaseLimit:
        comparative = monthly - self.third_party_funds
        bounds: dict[Literal["demand", "cap", "comparative"], Decimal]
        bounds = {"demand": self.demanded, "cap": self.cap, "comparative": comparative}
        lowest = min(bounds, key=bounds.__getitem__)
        highest = max(bounds[lowest], self.present)
        return IncreaseLimit(
            comparative=comparative,
            highest=highest,
            set_by=lowest if highest > self.present else "present",
            increase=highest - self.present,
            excess=self.demanded - highest,
        )


def highest_by(rent: Decimal, percent: int) -> Decimal:
    """The highest whole-cent rent that is not more than `percent` above `rent`. Rounding up would exceed it."""
    return rounded(rent * (100 + percent) / 100, 2, "down")
