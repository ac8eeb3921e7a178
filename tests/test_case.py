"""A case by hand, its disputes against brute force, and its report."""

import json
import random
import re
from datetime import date, timedelta
from decimal import Decimal as D
from html import unescape
from itertools import product

import pytest
from cases import EXAMPLES, TOWNS, changed, example, mixed_guide, path_of, settings, worked, write_case
from programs import verapdf_faults
from pypdf import PdfReader
from support import stages_of, town
from test_limits import next_edition

from guidebuilder import Guide, GuidebuilderError
from guidebuilder.casework import dispute
from guidebuilder.casework.case import Case
from guidebuilder.casework.opinion import work_case
from guidebuilder.casework.working_days import working_day
from guidebuilder.cli.commands.signing import Signing
from guidebuilder.office.voice import Voice
from guidebuilder.report.blank_case import blank_case
from guidebuilder.report.brochure import brochure
from guidebuilder.report.case import case_report
from guidebuilder.report.document import Imprint
from guidebuilder.report.wording import wording
from guidebuilder.seal.inspection import inspect_signatures
from guidebuilder.seal.keys import SigningKey

GUIDE, CASE = path_of("euroheim"), EXAMPLES / "euroheim" / "case.toml"
CLAIMED = ("ja", "nein")
RENTS = [{"since": "2019-01-01", "rent": 450, "reason": "start"}]


def text_of(guide, later=None, **parts):
    case = Case.from_data(settings(guide, **parts), "case.toml")
    html = case_report(guide, case, work_case(guide, case, later), later).html
    return " ".join(unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]+>", " ", html)).split())


def pdf_text(path):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(path).pages).split())


def test_the_example_by_hand(run):
    printed = json.loads(run("assess", GUIDE, "--case", CASE, "--json").out)
    # 9.05 + 0.70 + 0.25 + 0.15, and the landlord's 0.60 + 0.45, for 64.5 m²; the cap is 560 × 1.15 + 25
    figures = [(one["rent_per_m2"], one["monthly_rent"], one["limit"]["highest"]) for one in printed["versions"]]
    assert figures == [(11.20, 722.40, 669), (10.15, 654.68, 654.68)]
    stakes = [(one["name"], one["in_tenants_version"]["difference"], one["changes_rent"]) for one in printed["stakes"]]
    assert stakes == [("kueche", 38.70, True), ("parkett", 29.02, True), ("stuck", 0, False)]
    assert printed["monthly_rent"] is None
    assert "669.00 € a month, set by the cap" in run("assess", GUIDE, "--case", CASE).out


@pytest.mark.parametrize(
    ("placement", "rent"),
    [({"percent": 25}, "9.45"), ({"percent": -100}, "7.60"), ({"amount": "1,60"}, "10.65"), ({"rent": 7.6}, "7.60")],
)
def test_a_placement_reaches_the_ends_of_the_span(placement, rent):
    assert worked(placement=placement | {"reason": "-"}).versions[0].rent_per_m2 == D(rent)  # 7.60 / 9.05 / 10.65


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"placement": {"amount": "1,61", "reason": "-"}}, "outside the span"),
        ({"placement": {"rent": "7,59", "reason": "-"}}, "outside the span"),
        ({"placement": {"amount": 1}}, "reason is missing"),
        ({"placement": {"rent": 9, "reason": "-"}, "disputed": {"balkon": CLAIMED}}, "both parties"),
        ({"disputed": {"balkon": ("ja", True)}}, "say the same"),
        ({"disputed": {"balkn": CLAIMED}}, 'Did you mean "balkon"'),
        ({"disputed": {"Balkon": CLAIMED}}, "stands twice"),
        ({"disputed": {"parkett": CLAIMED, "pvc": CLAIMED}}, "exclude each other"),
        ({"answers": {"lage": "toll"}}, "facts.agreed.lage"),
        ({"answers": {"flaeche": "1e99"}}, "too large"),
        ({"guide": example("spannenberg"), "answers": {"flaeche": 6500}}, "not plausible"),
        ({"facts": {"agreed": {"flaeche": 60}}}, "baujahr .Baujahr. is missing"),
        ({"facts": {"seen": {"flaeche": 60}}}, "day of the visit"),
    ],
)
def test_refusals(parts, message):
    with pytest.raises(GuidebuilderError, match=message):
        worked(**parts)


def brute_force(guide, agreed, disputed, demanded):
    """Every combination through the single call. The cap is 450 × 1.2."""
    outcomes = {}
    for sides in product((0, 1), repeat=len(disputed)):
        answers = agreed | {name: said[side] for (name, said), side in zip(disputed.items(), sides, strict=True)}
        if all([answers[name] for name in group].count("ja") < 2 for group in guide.exclusive):
            try:
                one = guide.assess(answers)
                highest = max(450, min(one.monthly_rent, 540, demanded))
                outcomes[sides] = (one.rent_per_m2, one.monthly_rent), (one.lower, one.upper), highest
            except GuidebuilderError:
                outcomes[sides] = None, None, None
    for at in range(len(disputed)):
        pairs = [(one, outcomes.get((*sides[:at], 1, *sides[at + 1 :]), one)) for sides, one in outcomes.items()]
        yield tuple(any(first[part] != second[part] for first, second in pairs) for part in range(3))


@pytest.mark.parametrize("kind", [*TOWNS, "end", "step", "sum"])
def test_what_cannot_change_the_outcome_agrees_with_brute_force(kind):
    guide, dice, seen = example(kind) if kind in TOWNS else mixed_guide(kind), random.Random(kind), set()
    numbers = {"flaeche": [45, 60, "60,2", 69, 110], "baujahr": [1910, 1972, 1973, 1975, 2010], "geschosse": [4, 5, 8]}
    for _ in range(40):
        options = {name: numbers.get(name) or list(q.levels) or [*CLAIMED] for name, q in guide.questions.items()}
        disputed = {name: dice.sample(options[name], 2) for name in guide.questions if dice.random() < 5 / len(options)}
        agreed = {name: dice.choice(options[name]) for name in options if name not in disputed}
        increase = {"demanded": dice.choice([470, 520, 700]), "cap": 20, "rents": RENTS}
        if any(
            [(agreed.get(name) or disputed[name][side]) for name in group].count("ja") > 1
            for group in guide.exclusive
            for side in (0, 1)
        ):
            continue
        opinion = worked(guide, disputed=disputed, answers=agreed, increase=increase)
        if any(version.limit for version in opinion.versions):
            found = [(stake.changes_rent, stake.changes_span, stake.changes_limit) for stake in opinion.stakes]
            assert found == list(brute_force(guide, agreed, disputed, increase["demanded"]))
            seen.update(found)
    assert {rent for rent, _, _ in seen} == {limit for _, _, limit in seen} == {True, False}


def test_a_fact_that_matters_in_neither_version_can_matter_between_them():
    """Three of the modernisations bring 7 %. The landlord has four and the tenant one, so each is spare in both."""
    claims = dict.fromkeys(("fenster", "heizung", "bad", "dach"), CLAIMED) | {"fassade": CLAIMED[::-1]}
    stake = worked(example("prozentau"), disputed=claims).stakes[0]
    assert (stake.in_landlords_version.difference, stake.in_tenants_version.difference) == (0, 0)
    assert stake.changes_rent is True


def test_a_fact_can_matter_only_before_the_modernisation():
    works = {"completed": "2025-01-01", "surcharge": 100, "before": {"baujahr": 1910}}
    (stake,) = worked(
        disputed={"stuck": CLAIMED}, new_lease={"rent": 800, "designated": True, "modernisation": works}
    ).stakes
    assert (stake.changes_rent, stake.changes_limit) == (False, True)


def test_every_feature_can_be_disputed_and_what_was_not_tried_stays_open(monkeypatch):
    guide = example("spannenberg")
    claims = {name: CLAIMED for name, question in guide.questions.items() if question.kind == "flag"}
    parts = {"disputed": claims, "increase": {"demanded": 301, "cap": 20, "rents": [RENTS[0] | {"rent": 300}]}}
    assert {(one.changes_rent, one.changes_limit) for one in worked(guide, **parts).stakes} == {(True, False)}
    monkeypatch.setattr(dispute, "MAX_TRIALS", 100)
    assert {one.changes_limit for one in worked(guide, **parts).stakes} == {None}
    assert "Ohne Einfluss" not in text_of(guide, **parts)


@pytest.mark.parametrize(
    ("name", "answers", "lines"),
    [
        (
            "prozentau",
            {"flaeche": 65, "lage": "C", "kueche": 1, "fenster": 1, "bad": 1, "dach": 1},
            [
                "Tabelle 3 −6,5 %",
                "−2,5 % von 8,60 = −0,22 8,38 €/m²",
                "8,38 × (100 − 15) % 7,12",
                "8,38 × 65 m² 544,70",
            ],
        ),
        (
            "faktorfurt",
            {"flaeche": "64,5", "lage": "gut", "balkon": 1, "aufzug": 1},
            ["gerundet auf 65 m²", "Tabelle 2 × 0,985", "× 1,045 7,32 €/m²", "7,32 × 64,5 m² 472,14 €"],
        ),
        (
            "spannenberg",
            {"flaeche": 65, "dusche": 1, "ohne_herd": 1, "feucht": 1, "laerm": 1},
            ["Dusche +1 Orientierungshilfe, Nr. 1 +20 %", "−40 % von (7,40 − 6,15) = −0,50 7,40 − 0,50 6,90 €/m²"],
        ),
    ],
)
def test_the_report_prints_each_brochures_own_example(name, answers, lines):
    text = text_of(example(name), answers=answers)
    assert [line for line in lines if line not in text] == []


@pytest.mark.parametrize(
    ("parts", "present", "absent"),
    [
        ({"answers": {"flaeche": 161}}, "ihr Bereich ist: 20 bis 160 m²", "im Monat"),
        ({"answers": {"flaeche": 120}}, "ist nicht besetzt (Tabelle 1)", "im Monat"),
        ({"disputed": {"flaeche": (120, 60)}}, "nach dem Vortrag der Vermieterseite keine Miete", "auseinander"),
        ({"valuation_date": "2028-03-01"}, "abgelaufen", "liegt in diesem Zeitraum"),
        ({"scope": {"covered": False, "reason": "-"}}, "Orientierungswert im Monat", "Vergleichsmiete im Monat"),
        ({}, "liegt nicht vor", "Die Wohnung fällt in"),
        (
            {"increase": {"demanded": 500, "cap": 20, "rents": [RENTS[0] | {"since": "2026-01-01"}]}},
            "nicht eingehalten",
            "innerhalb der Grenzen",
        ),
        ({"remarks": "<b>{{ 7 * 7 }}</b>"}, "<b>{{ 7 * 7 }}</b>", " 49 "),
    ],
)
def test_the_report_concludes_only_what_the_facts_carry(parts, present, absent):
    text = text_of(example("euroheim"), **parts)
    assert (present in text, absent in text) == (True, False)


def test_a_year_with_two_digits_is_a_slip_and_no_finding():
    with pytest.raises(GuidebuilderError, match="all four digits"):
        text_of(example("euroheim"), answers={"baujahr": 65})


def test_the_reports_own_tables_are_not_named_like_the_guides():
    text = text_of(example("euroheim"))
    assert ("Aufstellung 1:" in text, "Tabelle 1:" in text) == (True, False)


@pytest.mark.parametrize(
    "sections",
    [
        {"model": {"interactions": [["bath", "location"]]}},
        {"model": {"form": "table"}, "tables": {"cells": ["location", "bath", "balcony"]}},
    ],
)
def test_a_built_guide_is_cited_by_the_numbers_that_its_brochure_prints(tmp_path, sections):
    guide, cited = stages_of(tmp_path, town(900), **sections).guide, set()
    for location, year in ((1, 1905), (2, 1972), (3, 2018)):
        flat = {"area": 65, "year": year, "location": location, "bath": "ja", "balcony": "ja"}
        flat = {name: flat[name] for name in guide.questions}
        html = brochure(guide, Voice(), flat, Imprint("Amt", {})).html
        printed = dict(re.findall(r"(?s)<caption><b>Tabelle&nbsp;(\d+):(.*?)</table>", html))
        result, report = worked(guide, answers=flat).versions[0].by_guide, text_of(guide, answers=flat)
        for step in (step for step in (*result.steps, *result.span_steps) if step.amount):
            amount = f"{abs(step.amount).normalize():f}".replace(".", ",")
            assert amount in printed[step.source.removeprefix("Tabelle ")]
            assert step.source in report
            cited.add(step.source)
    assert len(cited) >= 3


@pytest.mark.parametrize(
    ("since", "received", "said", "warned"),
    [
        ("2025-06-01", "2026-06-01", "Sonntag. Wendet … der 2. Juni 2026. Die Frist ist dann nicht gewahrt", True),
        ("2025-06-01", "2026-06-02", "Sonntag. Wendet … der 2. Juni 2026. Die Frist ist auch dann gewahrt", False),
        ("2025-04-04", "2026-04-07", "ein Feiertag. Wendet … der 8. April 2026. Die Frist ist dann nicht", True),
        ("2025-01-07", "2026-01-07", "Teilen Deutschlands … spätestens der 8. Januar 2026. … möglicherweise", True),
        ("2025-07-01", "2026-07-01", "Kein Datum ist wegen eines Sonnabends", False),
    ],
)
def test_the_report_says_what_193_would_do_to_a_period(since, received, said, warned):
    """31 May 2026 is a Sunday and 3 April Good Friday. 6 January and 30 June are Tuesdays."""
    increase = {"demanded": 500, "cap": 20, "rents": [RENTS[0] | {"since": since}], "effective": "2026-12-01"}
    parts = {"valuation_date": received, "increase": increase}
    german, english = (text_of(example("euroheim"), language=language, **parts) for language in ("de", "en"))
    assert re.search(".*".join(map(re.escape, said.split(" … "))), german)
    assert ("Anders kann es liegen" in german, "That may change" in english) == (warned, warned)
    assert ("BGB eingehalten" in german, "Der letzte Tag" in german) == (True, since != "2025-07-01")


def test_the_public_holidays_of_2026():
    days = [date(2026, 1, 1) + timedelta(number) for number in range(365)]
    everywhere, somewhere = (
        [f"{day:%d.%m.}" for day in days if day.weekday() < 5 and working_day(day, local_holidays=local) != day]
        for local in (False, True)
    )
    assert everywhere == ["01.01.", "03.04.", "06.04.", "01.05.", "14.05.", "25.05.", "25.12."]
    assert [day for day in somewhere if day not in everywhere] == ["06.01.", "04.06.", "18.11."]


WORKS = {"completed": "2025-01-01", "surcharge": 80, "before": {"kueche": "nein"}}
PREVIOUS = {"rent": 680, "ended": "2026-05-31", "increases": [{"agreed": "2026-01-01", "amount": 50}]}
LEASE = {"rent": 700, "designated": True}


@pytest.mark.parametrize("language", ["de", "en"])
@pytest.mark.parametrize(
    ("parts", "amounts"),
    [
        (
            {"new_lease": LEASE | {"previous": PREVIOUS, "modernisation": WORKS}},
            ["636.90", "630.00", "677.30", "22.70"],
        ),
        ({"new_lease": LEASE | {"modernisation": WORKS | {"before": {"flaeche": 120}}}}, ["579.00"]),
        ({"new_lease": LEASE | {"first_used": "2015-01-01", "disclosed": False}}, ["636.90"]),
        ({"new_lease": LEASE | {"first_used": "2015-01-01"}}, ["579.00"]),
        (
            {"increase": {"demanded": 600, "cap": 15, "rents": RENTS, "compensation": 90, "third_party_funds": 9}},
            ["517.50", "540.00", "570.00"],
        ),
        ({"interpolation": {"guide": "-"}, "disputed": {"balkon": CLAIMED}}, ["0.39", "602.40", "617.40"]),
    ],
)
def test_limits_in_both_languages(language, parts, amounts):
    later = next_edition() if "interpolation" in parts else None
    text = text_of(example("euroheim"), later, language=language, answers={"kueche": "ja"}, **parts)
    assert [amount for amount in amounts if amount not in text.replace(",", ".")] == []


def test_both_languages_have_the_same_sentences():
    def keys(section):
        return {name: keys(part) if isinstance(part, dict) else None for name, part in section.items()}

    assert keys(wording("de")["case"]) == keys(wording("en")["case"])


def test_a_feature_without_a_price_is_listed_and_changes_nothing():
    guide = changed(example("euroheim"), unpriced={"garten": "Garten"})
    assert worked(guide, disputed={"garten": CLAIMED}).stakes[0].changes_rent is False
    assert "Garten im Mietspiegel nicht bewertet" in text_of(guide, disputed={"garten": CLAIMED})


def test_the_report_is_pdf_a_signed_and_unsigned_and_overwrites_nothing(run, tmp_path, monkeypatch):
    plain, signed = tmp_path / "plain.pdf", tmp_path / "signed.pdf"
    assert run("assess", GUIDE, "--case", CASE, "--out", plain).status == 0
    assert "--replace" in run("assess", GUIDE, "--case", CASE, "--out", plain).err
    monkeypatch.setattr(Signing, "unlock", lambda _: SigningKey.throwaway("Büro"))
    assert "signed by" in run("assess", GUIDE, "--case", CASE, "--out", signed, "--key", "key.p12").out
    assert [len(inspect_signatures(path.read_bytes()).signatures) for path in (plain, signed)] == [0, 1]
    assert example("euroheim").digest in pdf_text(plain)
    assert ("Testsignatur" in pdf_text(signed), "Testsignatur" in pdf_text(plain)) == (True, False)
    assert verapdf_faults(plain, signed) == ""


def test_the_guide_is_checked_against_the_signed_pdf(run, signed, tmp_path):
    public = signed.built.folder / "public"
    guide, pdf, trust = public / "guide.json", public / "guide.pdf", ("--trust", signed.certificate)
    case = write_case(tmp_path, Guide.load(guide), answers=signed.built.results.tables.example)
    (other := tmp_path / "guide.json").write_bytes(guide.read_bytes() + b" ")
    (damaged := tmp_path / "damaged.pdf").write_bytes(pdf.read_bytes() + b"junk")
    (stranger := tmp_path / "stranger.pem").write_bytes(SigningKey.throwaway("Andere").certificate_pem)

    def shown(guide, case, *options):
        result = run("assess", guide, "--case", case, "--json", "--pdf", *options)
        found = json.loads(result.out)["provenance"]
        return result.status, found["signature"], found["trusted"], found["names_guide"]

    assert shown(guide, case, pdf, *trust, "--out", tmp_path / "good.pdf") == (0, "intact", True, True)
    assert shown(guide, case, pdf) == (0, "intact", None, True)
    assert shown(guide, case, pdf, "--trust", stranger) == (1, "intact", False, True)
    assert shown(guide, case, damaged, *trust)[:3] == (1, "broken", None)
    assert shown(other, case, pdf, *trust, "--out", tmp_path / "bad.pdf") == (1, "intact", True, False)
    assert shown(GUIDE, CASE, tmp_path / "good.pdf", "--out", tmp_path / "typed.pdf") == (0, "absent", None, False)
    assert shown(guide, case, tmp_path / "good.pdf")[3] is False  # a report does not pass for the guide
    good, bad, typed = (pdf_text(tmp_path / f"{name}.pdf") for name in ("good", "bad", "typed"))
    assert [("Damit ist belegt" in text, "fehlgeschlagen" in text) for text in (good, bad, typed)] == [
        (True, False),
        (False, True),
        (False, False),
    ]
    assert "Ob richtig abgeschrieben wurde" in typed


def test_a_level_that_looks_like_a_number_stays_text():
    guide = Guide.from_json(example("prozentau").content.replace(b'"B"', b'"2"'), "guide.json")
    printed = worked(guide, answers={"lage": 2}).model_dump(mode="json")
    assert [(fact["name"], fact["tenant"]) for fact in printed["facts"][1:3]] == [("baujahr", 1972), ("lage", "2")]
    assert printed["versions"][0]["answers"]["lage"] == "2"


def test_a_new_case_file_is_in_the_guides_language_and_both_have_the_same_settings():
    german, english = (blank_case(changed(example("euroheim"), language=one)).decode() for one in ("de", "en"))
    assert ("Aktenzeichen" in german, "yes or no" in english, '\nlanguage = "en"' in english) == (True, True, True)
    keys = re.compile(r"(?m)^(?:# )?(\[.*\]|(?!merkmal|name)\w+ =)")
    assert keys.findall(german) == keys.findall(english)


def test_a_new_case_file_asks_every_question(run, tmp_path):
    file = tmp_path / "case.toml"
    assert run("assess", GUIDE, "--new-case", file).status == 0
    assert 'balkon = ""  # Balkon oder Loggia: ja oder nein' in file.read_text("utf-8")
    assert "balkon (Balkon oder Loggia): ja (yes) or nein (no)" in run("assess", GUIDE).out
    assert "expert" in run("assess", GUIDE, "--case", file).err
    known = settings(example("euroheim"))
    known |= known["facts"]["agreed"]
    file.write_text(
        re.sub(r'(?m)^(\w+) = ""', lambda m: f'{m[1]} = "{known[m[1]]}"', file.read_text("utf-8")), "cp1252"
    )
    assert json.loads(run("assess", GUIDE, "--case", file, "--json").out)["monthly_rent"] == 543


@pytest.mark.parametrize(
    "options",
    [
        ("--case", CASE, "--flats", CASE),
        ("--case", CASE, "balkon=1"),
        ("--out", "x.pdf"),
        ("--case", CASE, "--key", "k"),
    ],
)
def test_no_option_is_ignored(run, options):
    result = run("assess", GUIDE, *options)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
