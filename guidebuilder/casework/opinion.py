"""A case worked through with a guide: every figure that the report prints."""

from decimal import Decimal
from typing import Literal

from guidebuilder import law
from guidebuilder.casework.brake import BrakeLimit, BrakeTerms
from guidebuilder.casework.case import Case
from guidebuilder.casework.dispute import Outcome, Stake, stakes
from guidebuilder.casework.editions import Currency, Interpolation, require_enclosing
from guidebuilder.casework.facts import PARTIES, Answers, Fact, contradictions, read_changes, read_facts, version_of
from guidebuilder.casework.increase import IncreaseLimit, IncreaseTerms
from guidebuilder.casework.rent import Gap, Rent, gaps, price
from guidebuilder.errors import GuidebuilderError, refuse
from guidebuilder.guide import Assessment, Guide
from guidebuilder.guide.built import citations
from guidebuilder.guide.pricing import assess
from guidebuilder.guide.rounding import Money
from guidebuilder.records import Record

Whose = Literal["both", "landlord", "tenant"]


class Version(Record):
    """The figures on one party's facts. With `gaps` there are none.

    `by_guide` is the guide's own sum, and `placement` what the expert adds to it to reach `rent_per_m2`.
    `unmodernised` is the same sum for the flat before a modernisation.
    """

    party: Whose
    answers: Answers
    gaps: tuple[Gap, ...] = ()
    by_guide: Assessment | None = None
    placement: Money | None = None
    rent_per_m2: Money | None = None
    monthly_rent: Money | None = None
    limit: IncreaseLimit | BrakeLimit | None = None
    unmodernised: "Version | None" = None
    interpolation: Interpolation | None = None


class Opinion(Record):
    """`covered` is the expert's declaration. Where it is false, no legal limit is derived from the guide."""

    digest: str
    later_digest: str | None
    synthetic: bool
    covered: bool | None
    currency: Currency
    facts: tuple[Fact, ...]
    versions: tuple[Version, ...]
    stakes: tuple[Stake, ...]
    increase: IncreaseTerms | None
    brake: BrakeTerms | None


def work_case(guide: Guide, case: Case, later: Guide | None = None) -> Opinion:
    """`later` is the edition that `case.interpolation` names."""
    facts = read_facts(guide, case.facts)
    work = _Work(guide, case, later)
    disputed = any(fact.status == "disputed" for fact in facts)
    parties: dict[Whose, Answers] = {party if disputed else "both": version_of(facts, party) for party in PARTIES}
    return Opinion(
        digest=guide.digest,
        later_digest=later.digest if later else None,
        synthetic=guide.synthetic or bool(later and later.synthetic),
        covered=work.covered,
        currency=Currency.of(guide, case.valuation_date),
        facts=facts,
        versions=tuple(work.version(party, answers) for party, answers in parties.items()),
        stakes=stakes(guide, facts, work.outcome, [work.before] if work.before else []),
        increase=work.increase,
        brake=work.brake,
    )


class _Work:
    def __init__(self, guide: Guide, case: Case, later: Guide | None) -> None:
        day, lease = case.valuation_date, case.new_lease
        # The brochure's own labels stay, but the words around them follow the report.
        self._guide, self._case = guide.model_copy(update={"language": case.language}), case
        self._later = later and later.model_copy(update={"language": case.language})
        self._cite = citations(self._guide)
        self.covered = case.scope.covered if case.scope else None
        self.increase = IncreaseTerms.of(case.increase, day) if case.increase else None
        self.brake = BrakeTerms.of(lease, day) if lease else None
        works = lease and lease.modernisation
        self.before = read_changes(guide, works.before, "new_lease.modernisation.before.") if works else {}
        self._modernised = bool(self.brake and self.brake.surcharge and not self.brake.exemption)
        if bool(later) != bool(case.interpolation):
            raise GuidebuilderError("An interpolation needs both its section in the case and the later edition.")
        if later and case.interpolation:
            require_enclosing(guide, later, day)
            self._later_facts = read_changes(later, case.interpolation.facts, "interpolation.facts.")

    def outcome(self, answers: Answers) -> Outcome:
        if (rent := price(self._guide, answers, self._case.placement)) is None:
            return Outcome()
        limit = self._limit(rent, answers)
        return Outcome((rent.placed, rent.monthly), (rent.lower, rent.upper), limit.highest if limit else None)

    def version(self, party: Whose, answers: Answers) -> Version:
        version, rent = self._priced(party, answers)
        if rent is None:
            return version
        area, day = Decimal(answers[self._guide.area]), self._case.valuation_date
        further: dict[str, object] = {"limit": self._limit(rent, answers)}
        if self._modernised and self.brake and self.brake.surcharge:
            problems = contradictions(self._guide, answers | self.before)
            if self.brake.surcharge > law.MODERNISATION_EUROS.value * area:
                most = law.MODERNISATION_EUROS
                problems.append(f"the surcharge is above {most.value} €/m² ({most.source}). Give it per month.")
            refuse([f"new_lease.modernisation: {problem}" for problem in problems])
            further["unmodernised"] = self._priced(party, answers | self.before)[0]
        if later := self._later:
            asked = answers | self._later_facts
            further["interpolation"] = Interpolation.of(self._guide, rent, area, later, asked, day)
        return version.model_copy(update=further)

    def _priced(self, party: Whose, answers: Answers) -> tuple[Version, Rent | None]:
        if (rent := price(self._guide, answers, self._case.placement)) is None:
            return Version(party=party, answers=answers, gaps=gaps(self._guide, answers, self._cite)), None
        if rent.placed != rent.wanted:
            whose = f" in the {party}'s version" * (party != "both")
            raise GuidebuilderError(
                f"placement leads to {rent.wanted} €/m²{whose}, outside the span of {rent.lower} to {rent.upper} €/m². "
                "Place the flat within the span. Reasons for a rent outside it belong under remarks."
            )
        version = Version(
            party=party,
            answers=answers,
            by_guide=assess(self._guide, answers, self._cite),
            placement=rent.placed - rent.by_guide,
            rent_per_m2=rent.placed,
            monthly_rent=rent.monthly,
        )
        return version, rent

    def _limit(self, rent: Rent, answers: Answers) -> IncreaseLimit | BrakeLimit | None:
        if self.covered is False:
            return None
        if self.increase:
            return self.increase.limit(rent.monthly)
        before = price(self._guide, answers | self.before, self._case.placement) if self._modernised else None
        return self.brake.limit(rent.monthly, before.monthly if before else None) if self.brake else None
