"""The legal checklist, on both sides of each boundary. The dates and sizes are worked out by hand from the law."""

from dataclasses import replace
from datetime import date

import pytest
from support import FEATURES, refusal, stages_of, town

from guidebuilder import GuidebuilderError, law
from guidebuilder.evidence.checklist import Checklist
from guidebuilder.office.places import DECLARATIONS
from guidebuilder.office.texts import read_texts
from guidebuilder.report.documents import open_duties
from guidebuilder.report.wording import wording

KINDS = {"area": "size", "year": "condition", "location": "location", "bath": "fittings", "balcony": "energy"}
TAGGED = {name: feature | {"legal": KINDS[name], "definition": "So."} for name, feature in FEATURES.items()}


def checklist_of(stages):
    evidence = stages.sample_summary, stages.model_summary, stages.table_summary, stages.bias, stages.validation
    return Checklist(stages.study, (), stages.guide, *evidence)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Its reference date is 1 May 2026."""
    return checklist_of(stages_of(tmp_path_factory.mktemp("duties"), town(600), features=TAGGED))


def statuses(checklist, declared=(), parts=None, **sections):
    changed = {name: getattr(checklist, name).model_copy(update=new) for name, new in (parts or {}).items()}
    changed |= {"study": checklist.study.changed("test", **sections), "declared": declared}
    return {duty.key: duty.status for duty in replace(checklist, **changed).duties()}


@pytest.mark.parametrize(
    ("dwellings", "required"),
    [(1000, 500), (50_000, 500), (50_001, 501), (60_000, 600), (299_900, 2999), (299_901, 3000), (900_000, 3000)],
)
def test_the_sample_size(plain, dwellings, required):
    for flats, status in ((required - 1, "not_met"), (required, "met")):
        found = statuses(plain, parts={"sample": {"n_used": flats}}, guide={"dwellings": dwellings})
        assert found["sample-size"] == status
        assert (found["ordinance"] == "not_met") == (status == "not_met")


@pytest.mark.parametrize(("flats", "status"), [(499, "not_met"), (500, "missing"), (2999, "missing"), (3000, "met")])
def test_the_sample_size_without_the_number_of_dwellings(plain, flats, status):
    assert statuses(plain, parts={"sample": {"n_used": flats}})["sample-size"] == status


@pytest.mark.parametrize(("rare", "status"), [(29, "not_met"), (30, "met")])
def test_the_flats_in_a_cell(tmp_path, rare, status):
    flats = town(200).assign(bath=lambda f: (f.index < rare).astype(int))
    features = {"area": FEATURES["area"] | {"classes": [25.0, 130.0]}}
    tables = {"cells": ["bath"], "columns": False}
    stages = stages_of(tmp_path, flats, model={"form": "table"}, tables=tables, features=features)
    found = statuses(checklist_of(stages))
    assert (found["cell-size"], "sample-size" in found, "tests" in found) == (status, False, False)


@pytest.mark.parametrize(
    ("duty", "dates", "status"),
    [
        ("publication", {"published": "2027-02-01"}, "met"),
        ("publication", {"published": "2027-02-02"}, "not_met"),
        ("publication", {}, "missing"),
        ("update", {"published": "2026-12-01", "valid_until": "2028-12-01"}, "met"),
        ("update", {"published": "2026-12-01", "valid_until": "2028-12-02"}, "not_met"),
        ("update", {"published": "2026-12-01"}, "missing"),
        ("rebuild", {"published": "2026-12-01", "valid_until": "2030-12-01"}, "met"),
        ("rebuild", {"published": "2026-12-01", "valid_until": "2030-12-02"}, "not_met"),
    ],
)
def test_the_dates(plain, duty, dates, status):
    assert statuses(plain, publication=dates)[duty] == status


def test_a_period_that_ends_in_a_shorter_month():
    assert law.months_after(date(2026, 5, 31), 9) == date(2027, 2, 28)
    assert law.months_after(date(2027, 5, 31), 9) == date(2028, 2, 29)
    assert law.months_after(date(2028, 2, 29), 24) == date(2030, 2, 28)


def test_dates_out_of_order_are_refused(tmp_path):
    assert "before the reference date" in refusal(tmp_path, town(), publication={"published": "2026-04-30"})
    assert "valid_until before" in refusal(tmp_path, publication={"valid_from": "2.1.2027", "valid_until": "1.1.2027"})


@pytest.mark.parametrize(
    ("parties", "status"),
    [
        ("", "missing"),
        ("landlords", "not_met"),
        ("tenants", "not_met"),
        ("landlords tenants", "declared"),
        ("authority", "declared"),
    ],
)
def test_recognition(plain, parties, status):
    assert statuses(plain, publication={"recognition": dict.fromkeys(parties.split(), "ja")})["recognition"] == status


@pytest.mark.parametrize(("inhabitants", "status"), [(50_000, None), (50_001, "declared"), (None, "missing")])
def test_a_guide_is_compulsory_above_50000(plain, inhabitants, status):
    assert statuses(plain, publication={"inhabitants": inhabitants}).get("compulsory") == status


def test_only_the_office_can_turn_missing_into_declared(plain):
    complete = {
        "guide": {"dwellings": 9000},
        "survey": {"contacted": 900},
        "publication": {"published": "2026-09-01", "valid_until": "2028-08-31", "inhabitants": 20_000},
    }
    silent, spoken = statuses(plain, **complete), statuses(plain, DECLARATIONS, **complete)
    open_before = {key for key, status in silent.items() if status == "missing"}
    assert {"survey", "frame", "six-years", "zoning", "zone-map", "personal-data", "ordinance"} <= open_before
    assert {key for key in open_before if spoken[key] != "declared"} == {"recognition"}
    assert all(spoken[key] == status for key, status in silent.items() if key not in open_before)
    for place in open_before & set(DECLARATIONS):
        assert statuses(plain, set(DECLARATIONS) - {place}, **complete)[place] == "missing"


def test_features_without_a_tag_a_definition_or_an_effect(plain, tmp_path):
    keys = ("legal-features", "definitions", "kinds", "zones", "significance")
    assert [statuses(plain)[key] for key in keys] == ["declared", "declared", "met", "met", "met"]
    flats = town(600).assign(location=lambda f: f.index % 3 + 1)
    features = TAGGED | {"balcony": FEATURES["balcony"] | {"legal": "fittings"}}
    found = statuses(checklist_of(stages_of(tmp_path, flats, features=features)))
    assert [found[key] for key in keys] == ["declared", "missing", "not_met", "not_met", "not_met"]
    untagged = statuses(plain, features={"balcony": FEATURES["balcony"]})
    assert (untagged["legal-features"], untagged["kinds"]) == ("missing", "missing")


@pytest.mark.parametrize(("share", "status"), [(0.62, "met"), (0.621, "not_met")])
def test_weights_that_trimming_keeps_from_their_margins(tmp_path, share, status):
    flats = town(600).assign(bath=lambda f: f.index % 2)  # trimmed at 1.2, half the flats reach 60 %
    weights = {"margins": {"bath": {"ja": share, "nein": 1 - share}}, "trim": 1.2}
    assert statuses(checklist_of(stages_of(tmp_path, flats, weights=weights)))["shares"] == status


@pytest.mark.parametrize(("coverage", "count", "status"), [(0.65, 30, "met"), (0.649, 30, "not_met"), (0.1, 29, "met")])
def test_our_own_standard_for_the_span(plain, coverage, count, status):
    group = plain.validation.groups[0].model_copy(update={"coverage": coverage, "count": count})
    found = statuses(plain, parts={"validation": {"groups": (group,)}}, tables={"span_trim": "1/8"})
    assert found["coverage"] == status


def test_a_table_must_show_or_explain_a_feature_that_matters(tmp_path):
    flats = town(900, noise=0.3).assign(bath=lambda f: (f.index % 9 == 0).astype(int))
    flats["rent"] += 5 * flats.bath
    found = statuses(checklist_of(stages_of(tmp_path, flats, features=TAGGED, model={"form": "table"})))
    assert (found["kinds"], found["placement"]) == ("not_met", "missing")
    cells = {"cells": ["bath", "balcony"]}
    found = statuses(checklist_of(stages_of(tmp_path, features=TAGGED, model={"form": "table"}, tables=cells)))
    assert (found["kinds"], found["placement"]) == ("met", "met")


def test_only_our_own_standards_lack_a_provision(plain):
    assert {duty.key for duty in plain.duties() if not duty.provision} == {"significance", "bias", "coverage"}
    assert all("duty" in wording("de")["duties"][duty.key] for duty in plain.duties())


@pytest.mark.parametrize("form", ["additive", "table"])
def test_each_line_that_is_not_met_says_what_is_wrong_and_what_to_do(tmp_path, form):
    """Small flats scatter far more, the year's curve is taken for a line, and the location has no effect."""
    flats = town(450, noise=0.1).assign(bath=lambda f: f.index % 2)
    flats["rent"] += flats.bath * 1.5 - 0.6 * flats.location + (flats.area < 45) * (flats.index % 7 - 3)
    flats["location"] = flats.index % 3 + 1
    features = TAGGED | {"year": TAGGED["year"] | {"kind": "linear"}, "balcony": TAGGED["bath"] | {"label": "Balkon"}}
    stages = stages_of(
        tmp_path,
        flats,
        features=features,
        model={"form": form},
        weights={"margins": {"bath": {"ja": 0.7, "nein": 0.3}}, "trim": 1.2},
        publication={"published": "2027-03-01", "valid_until": "2032-01-01", "recognition": {"tenants": "ja"}},
        benchmark={"folds": 3},
    )
    results, remedies = stages.results(), wording("en")["terminal"]["remedies"]
    unmet = [duty.key for duty in results.checklist if duty.status == "not_met"]
    lines = dict(zip(unmet, open_duties(stages.study, stages.guide, results), strict=False))
    expected = {
        "recognition": ("One side alone", "publication.recognition"),
        "update": ("1 January 2032", "publication.valid_until"),
        "rebuild": ("1 January 2032", "publication.valid_until"),
        "ordinance": ("§ 21 Abs. 2 MsV", "Follow the lines"),
        "shares": ("Gehobenes Bad", "weights.trim"),
        "kinds": ("energy", "Add a feature"),
        "zones": ("Wohnlage", "Merge"),
        "publication": ("1 February 2027", "publication.published"),
        "significance": ("Wohnlage", "[selection]"),
        "bias": ("Baujahr: " if form == "additive" else "Gehobenes Bad: ja", "classes for it"),
    }
    if form == "additive":
        expected |= {"sample-size": ("450", "Survey more"), "coverage": ("“Wohnfläche: ", "tables.span_by")}
    for key, words in expected.items():
        assert all(word in lines[key] for word in words), lines[key]
    assert {*unmet, "cell-size", "two-years", "published", "four-years", "nine-months", "groups"} <= set(remedies)


@pytest.mark.parametrize(
    "text",
    [
        "x",
        "XXX",
        "TODO",
        "todo",
        "GUESS",
        "tbd.",
        "n/a",
        "k. A.",
        "Text folgt",
        "<Begründung>",
        "Lorem ipsum dolor",
        "TODO: fragen",
    ],
)
def test_a_placeholder_is_no_declaration(plain, text):
    with pytest.raises(GuidebuilderError, match=r"line 1: .* is a placeholder"):
        read_texts({"texts.md": f"# Erhebung\n{text}".encode()})
    for section in (
        {"publication": {"recognition": {"authority": text}}},
        {"features": {"bath": {"kind": "flag", "definition": text}}},
        {"outliers": {"remove_above": 4, "reason": text}},
    ):
        with pytest.raises(GuidebuilderError, match="placeholder"):
            plain.study.changed("test", **section)


def test_a_short_statement_is_a_declaration_and_a_dash_is_none(plain):
    for text in ("Keine.", "Ja", "Entfällt", "12.03.2026", "Ein Test ergab keine Verzerrung.", "[1] Siehe Anlage [2]"):
        assert read_texts({"": f"# Erhebung\n{text}".encode()}) == {"survey": text}
        assert statuses(plain, publication={"recognition": {"authority": text}})["recognition"] == "declared"
    assert read_texts({"": b"# Erhebung\n-"}) == {}
    with pytest.raises(GuidebuilderError, match="placeholder"):
        statuses(plain, publication={"recognition": {"authority": "-"}})
