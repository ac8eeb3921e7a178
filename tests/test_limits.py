"""Each period and cap on both sides of its boundary. The values are worked out by hand from the BGB."""

from datetime import date
from decimal import Decimal as D

import pytest
from cases import changed, example, worked

from guidebuilder import GuidebuilderError, law


def increase(received, *rents, demanded=900, cap=20, answers=None, **more):
    owed = [dict(zip(("since", "rent", "reason"), one, strict=True)) for one in rents]
    section = {"demanded": demanded, "cap": cap, "rents": owed, **more}
    opinion = worked(valuation_date=received, increase=section, answers=answers)
    return opinion.increase, opinion.versions[0].limit


def lease(start="2026-06-01", answers=None, **more):
    opinion = worked(valuation_date=start, new_lease={"rent": 700, "designated": True} | more, answers=answers)
    return opinion.brake, opinion.versions[0].limit


START = ("2019-01-01", 400, "start")


@pytest.mark.parametrize(
    ("start", "months", "after"),
    [
        ("2025-05-01", 12, "2026-05-01"),
        ("2024-02-29", 12, "2025-03-01"),  # it ends with 28 February, § 188 Abs. 3 BGB
        ("2025-01-31", 15, "2026-05-01"),
        ("2025-01-30", 15, "2026-04-30"),
        ("2024-11-30", 15, "2026-03-01"),
    ],
)
def test_the_first_day_after_a_period(start, months, after):
    assert str(law.first_day_after(date.fromisoformat(start), months)) == after


@pytest.mark.parametrize(
    ("received", "effective", "kept"),
    [("2026-05-31", "2026-08-01", False), ("2026-06-01", "2026-09-01", True), ("2026-10-31", "2027-01-01", True)],
)
def test_the_year_before_the_demand_and_the_third_month(received, effective, kept):
    terms, _ = increase(received, START, ("2025-06-01", 420, "comparative"))
    assert (str(terms.effective), terms.year.kept, terms.in_time) == (effective, kept, kept)


def test_a_later_effective_date_does_not_cure_an_early_demand_and_an_earlier_one_is_not_used():
    terms, _ = increase("2026-05-31", START, ("2025-06-01", 420, "agreed"), effective="2026-09-01")
    assert (terms.year.kept, terms.unchanged.kept, terms.in_time) == (False, True, False)
    assert str(increase("2026-06-01", START, effective="2026-08-01")[0].effective) == "2026-09-01"


@pytest.mark.parametrize(("since", "kept"), [("2025-06-01", True), ("2025-06-02", False)])
def test_fifteen_months_unchanged(since, kept):
    terms, _ = increase("2026-06-15", (since, 400, "start"))
    assert (terms.year.kept, terms.unchanged.kept, terms.in_time) == (True, kept, kept)


def test_a_reduction_is_a_change_but_no_increase():
    terms, _ = increase("2026-06-15", START, ("2026-01-01", 390, "agreed"))
    assert (terms.year.kept, terms.unchanged.kept, terms.was_lower) == (True, False, True)


@pytest.mark.parametrize("reason", ["modernisation", "operating-costs"])
def test_increases_under_559_and_560_count_towards_neither_periods_nor_cap(reason):
    terms, limit = increase("2026-06-15", START, ("2026-05-01", 450, reason))
    assert (terms.in_time, terms.cap, limit.highest, limit.increase) == (True, 530, 530, 80)  # 400 × 1.2 + 50


@pytest.mark.parametrize(
    ("since", "reason", "cap"),
    [
        ("2023-09-01", "comparative", 528),  # 440 × 1.2
        ("2023-09-02", "comparative", 480),  # 400 × 1.2
        ("2023-09-01", "modernisation", 528),
        ("2023-09-02", "modernisation", 520),  # 400 × 1.2 + 40
    ],
)
def test_the_three_years_run_back_from_the_day_the_increase_takes_effect(since, reason, cap):
    assert increase("2026-06-15", START, (since, 440, reason))[0].cap == cap


@pytest.mark.parametrize(
    ("cap", "demanded", "highest", "set_by", "excess"),
    [
        (20, "480.03", "480.03", "demand", "0"),  # 400.03 × 1.2 = 480.036
        (20, "480.04", "480.03", "cap", "0.01"),
        (15, "460.03", "460.03", "demand", "0"),  # 400.03 × 1.15 = 460.0345
        ("15 %", "460.04", "460.03", "cap", "0.01"),
    ],
)
def test_the_cap_to_the_cent_and_in_full_for_a_young_tenancy(cap, demanded, highest, set_by, excess):
    _, limit = increase("2026-06-15", ("2025-01-01", "400,03", "start"), cap=cap, demanded=demanded)
    assert (limit.highest, limit.set_by, limit.excess) == (D(highest), set_by, D(excess))


@pytest.mark.parametrize(
    ("present", "demanded", "highest", "set_by"),
    [
        (500, "543.00", "543", "demand"),
        (500, "543.01", "543", "comparative"),
        ("542.99", 600, "543", "comparative"),
        (543, 600, "543", "present"),
        (560, 600, "560", "present"),
    ],
)
def test_the_comparative_rent_limits_an_increase_and_lowers_no_rent(present, demanded, highest, set_by):
    _, limit = increase("2026-06-15", ("2019-01-01", present, "start"), demanded=demanded)
    assert (limit.highest, limit.set_by) == (D(highest), set_by)


def test_compensation_lifts_the_cap_only_so_far_and_funds_lower_the_comparative_rent():
    assert [increase("2026-06-15", START, compensation=paid)[0].cap for paid in (79, 81)] == [480, 481]
    assert increase("2026-06-15", ("2019-01-01", 500, "start"), third_party_funds=13)[1].highest == 530


@pytest.mark.parametrize(
    ("rents", "more", "message"),
    [
        ([("2023-09-02", 400, "comparative")], {}, "reach back to 2023-09-01"),
        ([("2020-01-01", 400, "modernisation")], {}, "Add the rent before it"),
        ([("2020-01-01", 420, "agreed"), START], {}, "earliest first"),
        ([START, ("2026-09-01", 420, "modernisation")], {}, "takes effect on 2026-09-01"),
        ([START], {"demanded": 60}, "whole new rent"),
        ([START], {"demanded": "1.200"}, "demanded should be a number"),
        ([START], {"cap": 10}, "15 or 20"),
    ],
)
def test_a_history_that_cannot_carry_the_result_is_refused(rents, more, message):
    with pytest.raises(GuidebuilderError, match=message):
        increase("2026-06-15", *rents, **more)


@pytest.mark.parametrize(("rent", "excess"), [("607.25", "0"), ("607.26", "0.01")])
def test_ten_percent_to_the_cent(rent, excess):
    _, limit = lease(rent=rent, answers={"flaeche": 61})  # 9.05 × 61 = 552.05, × 1.1 = 607.255
    assert (limit.highest, limit.excess) == (D("607.25"), D(excess))


@pytest.mark.parametrize(
    ("declared", "exemption"),
    [
        ({"first_used": "2014-10-01"}, None),
        ({"first_used": "2014-10-02"}, "new_building"),
        ({"first_used": "2014-10-02", "disclosed": False}, None),
        ({"comprehensively_modernised": True}, "comprehensive"),
        ({"comprehensively_modernised": True, "disclosed": False}, None),
        ({"designated": False}, "not_designated"),
    ],
)
def test_exemptions(declared, exemption):
    terms, limit = lease(**declared)
    assert (terms.exemption, limit and limit.highest) == (exemption, None if exemption else D("597.30"))


def test_no_designation_outlasts_2029():
    assert lease("2029-12-31")[1] == lease("2030-02-01", concluded="2029-12-31")[1] is not None
    with pytest.raises(GuidebuilderError, match="2029-12-31"):
        lease("2030-01-01")


@pytest.mark.parametrize(
    ("rent", "agreed", "highest", "set_by"),
    [
        (680, "2025-05-31", "680", "previous"),
        (680, "2025-06-01", "630", "previous"),
        ("647.31", "2025-06-01", "597.31", "previous"),
        ("647.30", "2025-06-01", "597.30", "comparative"),
    ],
)
def test_the_previous_rent_without_the_increases_of_its_last_year(rent, agreed, highest, set_by):
    previous = {"rent": rent, "ended": "2026-05-31", "increases": [{"agreed": agreed, "amount": 50}]}
    _, limit = lease(previous=previous)
    assert (limit.highest, limit.set_by) == (D(highest), set_by)
    assert lease(previous=previous, disclosed=False)[1].highest == D("597.30")


@pytest.mark.parametrize(
    ("completed", "surcharge", "highest"),
    [
        ("2023-06-01", 80, "677.30"),  # 543.00 × 1.1 + 80, on the rent without the kitchen
        ("2023-05-31", 80, "636.90"),  # 9.65 × 60 × 1.1
        ("2023-06-01", 30, "636.90"),
        ("2023-06-01", 180, "777.30"),
    ],
)
def test_a_modernisation_of_the_last_three_years(completed, surcharge, highest):
    works = {"completed": completed, "surcharge": surcharge, "before": {"kueche": "nein"}}
    previous = {"rent": 620, "ended": "2026-05-31", "increases": []}  # the grounds do not add up
    assert lease(modernisation=works, previous=previous, answers={"kueche": "ja"})[1].highest == D(highest)


def test_a_surcharge_above_three_euros_a_square_metre_is_refused():
    with pytest.raises(GuidebuilderError, match="above 3 €/m²"):
        lease(modernisation={"completed": "2025-01-01", "surcharge": "180.01", "before": {}})


def test_no_limit_is_derived_from_a_guide_that_does_not_cover_the_flat():
    opinion = worked(scope={"covered": False, "reason": "Einfamilienhaus"}, new_lease={"rent": 700, "designated": True})
    assert (opinion.versions[0].monthly_rent, opinion.versions[0].limit) == (543, None)


@pytest.mark.parametrize(
    ("day", "validity", "age"),
    [
        ("2025-08-31", "not_yet", "before"),
        ("2026-02-28", "not_yet", "recent"),
        ("2026-03-01", "valid", "recent"),
        ("2027-09-01", "valid", "recent"),
        ("2027-09-02", "valid", "update_due"),
        ("2028-02-29", "valid", "update_due"),
        ("2028-03-01", "expired", "update_due"),
        ("2029-09-01", "expired", "update_due"),
        ("2029-09-02", "expired", "rebuild_due"),
    ],
)
def test_whether_the_guide_was_current(day, validity, age):
    assert dict(worked(valuation_date=day).currency) == {"validity": validity, "age": age}


def test_an_update_ages_from_its_survey_and_no_validity_is_assumed():
    update = {"survey_date": "2022-06-14", "method": "index"}
    guide = changed(example("euroheim"), update=update, valid_from=None, valid_until=None)
    assert dict(worked(guide).currency) == {"validity": "unstated", "age": "rebuild_due"}


def next_edition(**parts):
    base = example("euroheim").base.model_dump()
    base["values"] = [[value and value + 1 for value in row] for row in base["values"]]
    return changed(example("euroheim"), base=base, reference_date="2027-09-01", **parts)


@pytest.mark.parametrize(
    ("day", "rent", "monthly"),
    [("2025-09-01", "9.15", "549"), ("2026-06-15", "9.54", "572.40"), ("2027-09-01", "10.15", "609")],
)
def test_interpolation_by_days_leaves_the_result_alone(day, rent, monthly):
    parts = {"interpolation": {"guide": "-"}, "placement": {"amount": "0,10", "reason": "-"}}
    (version,) = worked(later=next_edition(), valuation_date=day, **parts).versions  # 1.00 × 287 ÷ 730 = 0.393
    assert (version.interpolation.rent_per_m2, version.interpolation.monthly_rent) == (D(rent), D(monthly))
    assert version.monthly_rent == 549


@pytest.mark.parametrize(
    ("day", "parts", "message"),
    [("2025-08-31", {}, "between"), ("2027-09-02", {}, "between"), ("2026-06-15", {"municipality": "X"}, "same place")],
)
def test_interpolation_never_extrapolates(day, parts, message):
    with pytest.raises(GuidebuilderError, match=message):
        worked(later=next_edition(**parts), valuation_date=day, interpolation={"guide": "-"})
