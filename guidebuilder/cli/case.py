"""What `assess --case` prints."""

from datetime import date
from typing import Any

from guidebuilder.casework.brake import BrakeTerms
from guidebuilder.casework.case import Case
from guidebuilder.casework.dispute import Stake
from guidebuilder.casework.increase import IncreaseTerms
from guidebuilder.casework.opinion import Opinion, Version
from guidebuilder.casework.provenance import Provenance
from guidebuilder.cli.assessment import show_assessment
from guidebuilder.cli.terminal import print_table, say, say_if_synthetic
from guidebuilder.guide import Guide

_VALIDITY = {
    "valid": "was valid on that day",
    "not_yet": "was NOT YET VALID on that day",
    "expired": "had EXPIRED by that day",
    "open_ended": "had come into force by that day, and states no end",
    "unstated": "does not say from when to when it is valid",
}
_AGE = {
    "update_due": " Its reference date was over two years back.",
    "rebuild_due": " Its survey was over four years old.",
}
_COVERED = {
    True: "You declare that the guide covers this kind of flat.",
    False: "You declare that the guide does NOT COVER this flat, so the figures only serve as orientation.",
    None: "The case does not say whether the guide covers this kind of flat. Add a [scope].",
}
_GAPS = {
    "outside": "{0.label} is outside the tables, whose range is {0.detail}",
    "empty": "{0.detail} prints no value for {0.label}",
    "unusable": "the sum gives no rent above zero",
}
_SET_BY = {
    "demand": "the demand",
    "cap": "the cap",
    "comparative": "the comparative rent",
    "present": "the present rent",
    "previous": "the previous rent",
    "modernisation": "the modernisation",
}
_EXEMPTIONS = {
    "not_designated": "the area is not designated",
    "new_building": "the flat was first used and let after 1 October 2014",
    "comprehensive": "this is the first letting after a comprehensive modernisation",
}


def case_data(opinion: Opinion, provenance: Provenance | None) -> dict[str, Any]:
    """It starts like the single call, with null where the facts give no single figure."""
    only = opinion.versions[0].model_dump(mode="json") if len(opinion.versions) == 1 else {}
    figures = (only.get("by_guide") or {}) | only
    single = {key: figures.get(key) for key in ("rent_per_m2", "lower", "upper", "monthly_rent", "steps")}
    return single | dict(opinion) | {"provenance": provenance}


def show_case(guide: Guide, case: Case, opinion: Opinion, provenance: Provenance | None) -> None:
    say_if_synthetic(opinion.synthetic)
    say(f"{case.court}, {case.file_number}: {case.flat}, as of {case.valuation_date}")
    say(f"The guide {_VALIDITY[opinion.currency.validity]}.{_AGE.get(opinion.currency.age, '')}")
    if case.inspected and case.inspected > date.today():
        say(f"Note: the report says that you saw the flat on {case.inspected}, which is yet to come.")
    if guide.not_covered:
        say(f"It does not cover: {'; '.join(guide.not_covered)}.")
    say(f"{_COVERED[opinion.covered]}\nSHA-256 of the guide: {opinion.digest}")
    if provenance:
        prints = "prints" if provenance.names_guide else "does NOT print"
        say(f"{provenance.file} {prints} this digest; {'; '.join(provenance.findings)}.")
        say(f"It is {'NOT ' * (not provenance.shown)}shown that this is the guide which a trusted signer published.")
    say()
    if opinion.increase:
        _show_increase(opinion.increase)
    if opinion.brake:
        _show_brake(opinion.brake)
    for version in opinion.versions:
        _show_version(guide.model_copy(update={"synthetic": False, "not_covered": ()}), version)
    if opinion.stakes:
        limited = any(version.limit for version in opinion.versions)
        heads = ("", "Can change", "Landlord's version", "Tenant's version")
        print_table("Disputed facts, in € a month", heads, (_stake(one, limited) for one in opinion.stakes), 2)


def _show_increase(terms: IncreaseTerms) -> None:
    say(f"Increase from {terms.present} to {terms.demanded} €, from {terms.effective}. The cap is {terms.cap} €.")
    for name, period in (("One year before the demand", terms.year), ("15 months unchanged", terms.unchanged)):
        say(f"  {name}: {'kept' if period.kept else 'NOT KEPT'} ({period.actual}; at the earliest {period.earliest})")
        if period.if_moved_locally > period.earliest:
            days = " to ".join(map(str, sorted({period.if_moved, period.if_moved_locally})))
            say(f"    If § 193 BGB moved its last day past weekends and the place's holidays: {days} at the earliest.")
    if terms.only_unmoved:
        say("  The periods might NOT be kept if the court applies § 193 BGB to them, which we do not.")
    if not terms.in_time:
        say("  The highest rent below holds only if the court finds the demand effective all the same.")
    say()


def _show_brake(terms: BrakeTerms) -> None:
    say(f"The rent brake {f'does not apply: {_EXEMPTIONS[terms.exemption]}' if terms.exemption else 'applies'}.\n")


def _show_version(guide: Guide, version: Version) -> None:
    if version.party != "both":
        say(f"THE {version.party.upper()}'S VERSION")
    for gap in version.gaps:
        say(f"No rent: {_GAPS[gap.kind].format(gap)}.")
    if version.by_guide:
        show_assessment(guide, version.by_guide, False, "By the guide" if version.placement else "Comparative rent")
    if version.placement:
        say(f"Your placement    {version.placement:+} €/m²")
        say(f"Comparative rent  {version.rent_per_m2} €/m², {version.monthly_rent} € a month")
    if limit := version.limit:
        over = f"; the rent asked is {limit.excess} € above it" * bool(limit.excess)
        say(f"Highest rent      {limit.highest} € a month, set by {_SET_BY[limit.set_by]}{over}")
    for gap in version.unmodernised.gaps if version.unmodernised else ():
        say(f"No limit, as before the modernisation {_GAPS[gap.kind].format(gap)}.")
    if line := version.interpolation:
        say(f"Interpolated      {line.rent_per_m2} €/m², {line.monthly_rent} € a month, at the court's discretion")
    say()


def _stake(stake: Stake, limited: bool) -> tuple[str, ...]:
    parts = {"rent": stake.changes_rent, "span": stake.changes_span, "highest rent": limited and stake.changes_limit}
    changes = (part + " (perhaps)" * (found is None) for part, found in parts.items() if found is not False)
    swings = (stake.in_landlords_version, stake.in_tenants_version)
    return stake.label, ", ".join(changes) or "nothing", *(f"{one.difference:+}" if one else "–" for one in swings)
