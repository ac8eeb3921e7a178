"""Pricing by hand calculation."""

import hashlib
import json
from decimal import Decimal

import pytest

from guidebuilder import Guide, GuidebuilderError

GUIDE = {
    "format": 1,
    "municipality": "Teststadt",
    "reference_date": "2026-05-01",
    "language": "de",
    "synthetic": True,
    "form": "additive",
    "area": "area",
    "questions": {
        "area": {"kind": "number", "label": "Wohnfläche", "unit": "m²"},
        "year": {"kind": "year", "label": "Baujahr"},
        "zone": {"kind": "category", "label": "Lage", "levels": {"1": "mittel", "2": "gut"}},
        "stove": {"kind": "flag", "label": "Ofen"},
        "floor": {"kind": "flag", "label": "Fußbodenheizung"},
    },
    "exclusive": [["stove", "floor"]],
    "base": {
        "axes": [
            {"feature": "area", "starts": [20, 50], "end": 120},
            {"feature": "year", "starts": [1900, 1970], "end": 2020},
        ],
        "values": [[9.10, 10.20], [3.00, 8.35]],
    },
    "surcharges": [
        {"axes": [{"feature": "zone", "answers": ["1", "2"]}], "values": [[0, 0.7]]},
        {"axes": [{"feature": "stove", "answers": ["no", "yes"]}], "values": [[0, -1.9]]},
        {"axes": [{"feature": "floor", "answers": ["no", "yes"]}], "values": [[0, 0.4]]},
    ],
    "span": {"unit": "euro", "trim": "1/6", "lower": {"values": [[-1.1]]}, "upper": {"values": [[1.25]]}},
}
FLAT = {"area": "50,5", "year": 1970, "zone": "GUT", "stove": "nein", "floor": True}


def guide(**changes):
    return Guide.from_json(json.dumps(GUIDE | changes).encode(), "guide.json")


def test_a_flat_is_priced_as_by_hand_with_a_half_cent_rounded_up():
    result = guide().assess(FLAT)
    assert [str(step.amount) for step in result.steps] == ["8.35", "0.70", "0.00", "0.40"]
    assert [str(value) for value in (result.rent_per_m2, result.lower, result.upper)] == ["9.45", "8.35", "10.70"]
    assert result.monthly_rent == Decimal("477.23")  # 9.45 × 50.5 = 477.225


@pytest.mark.parametrize(
    ("area", "year", "base"),
    [(20, 1900, "9.10"), (49.99, 1969, "9.10"), (49.99, 1970, "10.20"), (50, 1969, "3.00"), (120, 2020, "8.35")],
)
def test_class_edges(area, year, base):
    assert str(guide().assess(FLAT, area=area, year=year).steps[0].amount) == base


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"area": 19.99}, "outside the tables"),
        ({"area": 120.01}, "outside the tables"),
        ({"year": 2021}, "outside the tables"),
        ({"area": "nan"}, "not an answer"),
        ({"area": float("inf")}, "not an answer"),
        ({"area": "50.500"}, "can mean"),
        ({"zone": 3}, r"Give 1 \(mittel\) or 2 \(gut\)"),
        ({"stove": 1}, "stove and floor exclude each other"),
        ({"stove": 2}, "not an answer"),
        ({"floor": None}, "floor .* is missing"),
        ({"flor": 1}, 'Did you mean "floor"'),
        ({"year": 1950, "zone": 1, "stove": 1, "floor": 0}, "no usable rent"),  # 3.00 − 1.90 − 1.10 = 0
    ],
)
def test_refusals(change, message):
    with pytest.raises(GuidebuilderError, match=message):
        guide().assess(FLAT | change)


@pytest.mark.parametrize(
    "change",
    [
        {"format": 2},
        {"base": GUIDE["base"] | {"values": [[1, 2]]}},
        {"base": GUIDE["base"] | {"values": [[1, 2], [3, 4.005]]}},
        {"surcharges": [{"axes": [{"feature": "zone", "answers": ["1"]}], "values": [[0]]}]},
        {"exclusive": [["zone", "stove"]]},
        {"valid_from": "2027-01-01", "valid_until": "2026-12-31"},
        {"tallies": {"n": {"label": "n", "points": {"zone": 1}}}},
        {"surcharges": [GUIDE["surcharges"][0] | {"unit": "rent"}]},
        {"surcharges": [{"axes": [{"feature": "year", "starts": [2021], "end": 2030}], "values": [[0]]}]},
        {"placement": [{"values": [[60]]}, {"values": [[41]]}]},
        {"rounding": {"factor_decimals": 3}},
    ],
)
def test_an_inconsistent_guide_does_not_load(change):
    with pytest.raises(GuidebuilderError):
        guide(**change)


def for_all(unit, *values):
    return [{"unit": unit, "values": [[value]]} for value in values]


@pytest.mark.parametrize(
    ("surcharges", "settings", "rent"),
    [
        (for_all("percent", 1.5, 1.5), {}, "8.60"),  # 8.35 + 0.2505
        (for_all("percent", 1.5, 1.5), {"rounding": {"at": "step"}}, "8.61"),  # 0.12525 becomes 0.13, twice
        (for_all("percent", -4, -6), {}, "7.52"),  # 7.515
        (for_all("percent", -4, -6), {"rounding": {"at": "sum"}}, "7.51"),  # −0.835 becomes −0.84
        (for_all("percent", -4, -6), {"rounding": {"mode": "down"}}, "7.51"),
        (for_all("factor", 1.05, 1.05), {}, "9.21"),  # 9.205875
        (for_all("factor", 1.05, 1.05), {"rounding": {"at": "step", "mode": "down"}}, "9.19"),  # 8.76, then 9.198
        (for_all("factor", 1.05, 1.05), {"rounding": {"at": "sum", "factor_decimals": 2}}, "9.19"),  # × 1.10
        (for_all("euro", 1.65) + for_all("percent", 10, 10), {}, "11.67"),  # 10.00 + 20 % of 8.35
        (for_all("euro", 1.65) + for_all("percent", 10, 10), {"percent_of": "subtotal"}, "12.00"),
        ([], {"placement": for_all("percent", 30, -20)}, "8.48"),  # 10 % of 1.25
        ([], {"placement": for_all("percent", 20, -45)}, "8.07"),  # −25 % of 1.10
    ],
)
def test_each_way_of_rounding_gives_its_hand_calculation(surcharges, settings, rent):
    result = guide(surcharges=surcharges, **settings).assess(FLAT)
    assert str(result.rent_per_m2) == rent
    assert result.steps[-1].subtotal == result.rent_per_m2
    assert sum(step.change or 0 for step in result.steps) == result.steps[-1].carried


@pytest.mark.parametrize(("fixed", "ends"), [(False, ["8.10", "11.10"]), (True, ["7.00", "10.00"])])
def test_surcharges_move_a_span_of_rents_unless_it_is_fixed(fixed, ends):
    span = {"unit": "rent", "fixed": fixed, "lower": {"values": [[7]]}, "upper": {"values": [[10]]}}
    result = guide(span=span).assess(FLAT)
    assert [str(result.lower), str(result.upper)] == ends


def test_a_built_guide_says_which_tables_are_euros_and_how_to_cite_them():
    priced = guide(form="percent", language="en")
    assert [table.in_euros for table in priced.all_tables] == [True, False, False, False, True, True]
    result = priced.assess(FLAT)
    sources = [step.source for step in (*result.steps[:2], result.span_steps[0])]
    assert sources == ["Base-rent table", "Surcharge table", "Span table"]


def test_the_digest_is_that_of_the_file_until_the_guide_is_changed():
    assert guide().digest == hashlib.sha256(json.dumps(GUIDE).encode()).hexdigest()
    changed = guide().model_copy(update={"municipality": "Anderswo"})
    assert changed.digest == hashlib.sha256(changed.to_json()).hexdigest()
