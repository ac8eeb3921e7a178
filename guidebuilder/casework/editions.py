"""A guide in time: whether it was current on a day, and the straight line from it to the next edition."""

from datetime import date
from decimal import Decimal
from typing import Literal, Self

from guidebuilder import law
from guidebuilder.casework.facts import Answers
from guidebuilder.casework.rent import Rent
from guidebuilder.errors import GuidebuilderError, collecting, quoted, refuse
from guidebuilder.guide import Assessment, Guide
from guidebuilder.guide.built import citations
from guidebuilder.guide.pricing import assess
from guidebuilder.guide.rounding import Money
from guidebuilder.records import Record
from guidebuilder.spelling import fold


class Currency(Record):
    """`validity` goes by the dates that the guide states, and `age` by its reference date and that of its survey."""

    validity: Literal["valid", "not_yet", "expired", "open_ended", "unstated"]
    age: Literal["before", "recent", "update_due", "rebuild_due"]

    @classmethod
    def of(cls, guide: Guide, day: date) -> Self:
        start, end, reference = guide.valid_from, guide.valid_until, guide.reference_date
        surveyed = guide.update.survey_date if guide.update else reference
        validity = {
            "not_yet": day < (start or reference),
            "expired": end and day > end,
            "valid": start and end,
            "open_ended": start,
            "unstated": True,
        }
        age = {
            "before": day < reference,
            "rebuild_due": day > law.months_after(surveyed, law.REBUILD_MONTHS.value),
            "update_due": day > law.months_after(reference, law.UPDATE_MONTHS.value),
            "recent": True,
        }
        return cls.model_validate({"validity": next(filter(validity.get, validity)), "age": next(filter(age.get, age))})


class Interpolation(Record):
    """The share `days` of `days_between` of the change from one edition's rent to the next, in €/m²."""

    answers: Answers
    later: Assessment
    days: int
    days_between: int
    change: Money
    supplement: Money
    rent_per_m2: Money
    monthly_rent: Money

    @classmethod
    def of(cls, guide: Guide, rent: Rent, area: Decimal, later: Guide, answers: Answers, day: date) -> Self:
        problems: list[str] = []
        with collecting(problems):
            asked = {name: answers[name] for name in later.questions if name in answers}
            assessed = assess(later, asked, citations(later))
        refuse([f"interpolation, with the later edition: {problem}" for problem in problems])
        days, between = (day - guide.reference_date).days, (later.reference_date - guide.reference_date).days
        change, cents = assessed.rent_per_m2 - rent.by_guide, guide.rounding.cents
        supplement = cents(change * days / between)
        return cls(
            answers=answers,
            later=assessed,
            days=days,
            days_between=between,
            change=change,
            supplement=supplement,
            rent_per_m2=rent.placed + supplement,
            monthly_rent=cents((rent.placed + supplement) * area),
        )


def require_enclosing(guide: Guide, later: Guide, day: date) -> None:
    if fold(later.municipality) != fold(guide.municipality):
        raise GuidebuilderError(
            f"interpolation.guide is for {quoted(later.municipality)}, not {quoted(guide.municipality)}. "
            "Name the next edition for the same place."
        )
    if not guide.reference_date <= day <= later.reference_date or guide.reference_date == later.reference_date:
        raise GuidebuilderError(
            f"interpolation: the valuation date {day} must lie between this guide's reference date, "
            f"{guide.reference_date}, and a later one; that of interpolation.guide is {later.reference_date}."
        )
