"""calculator.html in a real Chromium. `Guide.assess` is the reference, and is itself tested by hand calculation."""

import io
import json
import random
import re
import tomllib
from collections import Counter
from decimal import Decimal

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from programs import TOOLS, program, required
from pypdf import PdfReader
from support import stages_of, town
from test_guide import GUIDE, guide
from test_typed_guides import TOWNS, example

from guidebuilder import Guide, GuidebuilderError
from guidebuilder.guide import Classes, Rounding
from guidebuilder.report.calculator import calculator_html
from guidebuilder.report.look import Look
from guidebuilder.report.wording import wording

FLAT = {"area": "50,5", "year": "1970", "zone": "2", "stove": "no", "floor": "yes"}
FIGURES = ("rent_per_m2", "lower", "upper", "monthly_rent", "monthly_lower", "monthly_upper")
REFUSALS = {
    "is missing": "missing",
    "is not an answer": "unreadable",
    "is not a year": "unreadable",
    "is not plausible": "implausible",
    "can mean": "ambiguous",
    "outside the tables": "outside",
    "exclude each other": "exclusive",
    "prints no value": "unprinted",
    "no usable rent": "unusable",
}
ODD_NUMBERS = (
    *("", " ", "abc", "-", "5 5", "50,5,0", "50.500", "50,500", "1.970", "1 970", "1’970", "1.970,0", "50,-", "+50"),
    *("−50", "0", "5e1", "5E+1", "1e999", "1e-999", ",5e2", "50.", "050", "50 M2", "50qm", "50 km", "\u0665\u0660"),
    *("\u00a050\u2009", "\ufeff50", "50\x85", "NaN", "Infinity", "0x32", "5_0", "50." + "0" * 97, "50." + "0" * 98),
)

PRICE_ALL = """(text) => JSON.stringify(JSON.parse(text).map((flat) => {
  const result = assess(guide, new Map(Object.entries(flat)));
  if (result.problems.length) return result.problems.map((entry) => entry.problem).sort();
  const line = (step) => [step.label, step.source ?? "", step.amount.text(), step.carried?.text() ?? null];
  const figures = [...result.perM2, ...result.monthly].map((amount) => amount.text(2));
  return [figures, result.thin, [...result.steps, ...result.placement, ...result.ends].map(line)];
}))"""


@pytest.fixture(scope="module")
def tab():
    """One for all tests, as each new one starts a process."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=["--disable-gpu", "--disable-quic"]
        )
        page, requests, errors = browser.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        yield page, requests, errors


@pytest.fixture
def visit(tab, tmp_path):
    """Opens a guide's calculator. The test fails if the page asks for any other file or logs an error."""
    (page, requests, errors), file = tab, tmp_path / "calculator.html"
    requests.clear()
    errors.clear()

    def opened(priced, *look, width=1280):
        file.write_bytes(calculator_html(priced, *look))
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(file.as_uri())
        return page

    opened.errors = errors
    yield opened
    page.evaluate("0")  # so that the page's last events have arrived
    assert {url for url in requests if not url.startswith("data:")} == {file.as_uri()}
    assert errors == []


def submit(page, priced, flat):
    for number, (name, question) in enumerate(priced.questions.items()):
        if name in flat and question.choices:
            page.locator(f"[name=q{number}]").nth(choices(question).index(flat[name])).check()
        elif name in flat:
            page.fill(f"[name=q{number}]", flat[name])
    page.click("[type=submit]")


def choices(question):
    return ("yes", "no") if question.kind == "flag" else question.choices


def random_flats(priced, count):
    chance = random.Random(0)
    edges, limits = {}, priced.limits
    for axis in (axis for axis in priced.axes if isinstance(axis, Classes)):
        edges.setdefault(axis.feature, []).extend((*axis.starts, axis.end))

    def answer(name, question):
        if question.choices:
            return chance.choice(question.choices) if chance.random() > 0.002 else ""
        if chance.random() < 0.03:
            return chance.choice(ODD_NUMBERS)
        if chance.random() < 0.3:
            beside = (0, 0, -1) if question.kind == "count" else (0, 0, 0, "-0.5", "-0.01", "0.01", "-1e-20")
            number = chance.choice(edges[name]) + Decimal(chance.choice(beside))
        else:
            low, high = limits[name].starts[0], limits[name].end
            steps = chance.choice((1, 2, 2, 100)) if question.kind == "number" else 1
            number = low + Decimal(chance.randint(0, int((high - low) * steps))) / steps
        return f"{number:f}".replace(".", chance.choice(".,")) + chance.choice(("", "", f" {question.unit}"))

    for _ in range(count):
        flat = {name: answer(name, question) for name, question in priced.questions.items()}
        for group in (group for group in priced.exclusive if chance.random() < 0.9):
            flat |= dict.fromkeys(chance.sample(group, len(group) - 1), "no")
        yield flat


def expected(priced, flat, seen):
    try:
        result = priced.assess(flat)
    except GuidebuilderError as error:
        kinds = sorted(kind for problem in error.problems for words, kind in REFUSALS.items() if words in problem)
        seen.update(kinds)
        return kinds

    def text(number):
        return re.sub(r"\.0*$|(\.\d*[1-9])0+$", r"\1", f"{number:f}").replace("-", "−")

    seen["priced"] += 1
    seen["monthly tie"] += result.rent_per_m2 * result.area * 100 % 1 == Decimal("0.5")
    seen["rent tie"] += result.steps[-1].carried * 100 % 1 == Decimal("0.5")
    seen["edge"] += any(result.area in axis.starts for axis in priced.base.axes if axis.feature == priced.area)
    lines = [
        [
            step.label,
            step.source * bool(priced.base.source),
            text(step.amount),
            None if step.change is None else text(step.carried),
        ]
        for step in (*result.steps, *result.span_steps)
    ]
    return [[str(getattr(result, name)) for name in FIGURES], result.thin, lines]


def agreement(page, priced, count):
    """Holds the page to `assess` for each flat, and counts the kinds of case that occurred."""
    flats, seen = list(random_flats(priced, count)), Counter()
    for flat, shown in zip(flats, json.loads(page.evaluate(PRICE_ALL, json.dumps(flats))), strict=True):
        assert shown == expected(priced, flat, seen), flat
    assert seen["priced"] > count / 2
    assert all(seen[kind] for kind in ("edge", "monthly tie", "missing", "unreadable", "ambiguous", "outside")), seen
    return seen


@pytest.mark.parametrize(
    ("form", "cases"),
    [("additive", []), ("percent", ["rent tie"]), ("factors", ["rent tie"]), ("table", ["unprinted"])],
)
def test_random_flats_get_the_cents_of_assess(visit, tmp_path, form, cases):
    flats = town(900).query("not (area > 65 and location == 3)")
    if form == "table":
        settings = {"model": {"form": form}, "tables": {"cells": ["location"]}}
    else:
        settings = {"model": {"form": form, "interactions": [["bath", "location"]]}, "tables": {"span_by": "area"}}
    priced = stages_of(tmp_path, flats, **settings).guide
    seen = agreement(visit(priced), priced, 2500)
    assert all(seen[case] for case in cases), seen


@pytest.mark.parametrize("name", TOWNS)
def test_a_typed_in_guide_gets_the_same_calculator(visit, run, tmp_path, name):
    priced, file = Guide.load(example(name)), tmp_path / "rechner.html"
    assert run("calculator", example(name), "--out", file).status == 0
    assert file.read_bytes() == calculator_html(priced)
    page = visit(priced)
    assert agreement(page, priced, 1000)["implausible"] or name != "spannenberg"  # only its area is open
    (worked,) = tomllib.loads(example(name).read_text("utf-8"))["examples"]
    flat = {key: "no" for key, question in priced.questions.items() if question.kind == "flag"}
    submit(page, priced, flat | {key: "yes" if said == "ja" else str(said) for key, said in worked["answers"].items()})
    assert page.inner_text("#rent") == worked["rent"]


@pytest.mark.parametrize(
    "rounding",
    [
        Rounding(),
        Rounding(at="step"),
        Rounding(at="step", mode="down"),
        Rounding(at="sum", mode="up"),
        Rounding(at="sum", factor_decimals=2),
    ],
)
def test_mixed_units_are_rounded_as_assess_rounds_them(visit, rounding):
    def item(name, unit, value):
        axes = [{"feature": name, "answers": ["no", "yes"]}]
        return {"unit": unit, "axes": axes, "values": [[int(unit == "factor"), value]]}

    axes = [{"feature": "area", "starts": [20, 50], "end": 120, "strict": [20, 50, 120]}, GUIDE["base"]["axes"][1]]
    ends = {"lower": [[8, 9.05], [1.8, 7.15]], "upper": [[10, 11.35], [4, 9.95]]}
    priced = guide(
        rounding=rounding.model_dump(),
        percent_of="base" if rounding.mode == "up" else "subtotal",
        base=GUIDE["base"] | {"axes": axes},
        surcharges=[
            *GUIDE["surcharges"],
            *(item("stove", "percent", -2.5), item("floor", "percent", 10)),
            *(item("floor", "factor", 1.05), item("floor", "factor", 0.9875)),
        ],
        placement=[item("stove", "percent", -50), item("floor", "percent", 25)],
        span={"unit": "rent", "fixed": rounding.mode == "down"}
        | {end: {"axes": axes, "values": values} for end, values in ends.items()},
    )
    seen = agreement(visit(priced), priced, 700)
    assert seen["exclusive"]
    assert seen["unusable"] or priced.span.fixed


def test_the_keyboard_alone_gives_the_sum_of_a_hand_calculation(visit):
    page = visit(guide())
    for keys in ("Tab 5 0 , 5", "Tab 1 9 7 0", "Tab ArrowDown", "Tab ArrowDown", "Tab Space", "Tab Enter"):
        for key in keys.split():
            page.keyboard.press(key)
    assert page.evaluate("document.activeElement.id") == "result-heading"
    assert re.findall(r"\d+,\d+", page.inner_text("#figures")) == [
        *("9,45", "8,35", "10,70", "50,5", "477,23", "421,68", "540,35")
    ]
    assert page.locator("#steps td").all_inner_texts()[:6] == ["8,35", "8,35", "+0,70", "9,05", "+0,40", "9,45"]
    assert not page.is_visible("#thin")


def test_no_answer_is_assumed_and_each_problem_leads_to_its_field(visit):
    page = visit(guide())
    page.click("[type=submit]")
    assert page.locator("#problems a").all_inner_texts() == [q["label"] for q in GUIDE["questions"].values()]
    assert not page.is_visible("#result")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.evaluate("[document.activeElement.name, document.activeElement.ariaInvalid]") == ["q1", "true"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"area": "120,01"}, "Bereich: 20 bis 120 m²"),
        ({"area": "50.500"}, "50,5 oder 50500"),
        ({"year": "um 1970"}, "nur eine Jahreszahl"),
        ({"year": "72"}, "mit vier Ziffern"),
        ({"stove": "yes"}, "schließen einander aus: „Ofen“, „Fußbodenheizung“"),
        ({"area": "30"}, "keinen Wert aus (Wohnfläche: 20 bis unter 50 m²; Baujahr: 1970 bis 2020)"),
        ({"year": "1950", "zone": "1", "stove": "yes", "floor": "no"}, "keinen brauchbaren Wert"),
    ],
)
def test_a_refusal_takes_the_place_of_an_earlier_result(visit, change, words):
    priced = guide(base=GUIDE["base"] | {"values": [[9.1, None], [3, 8.35]]})
    page = visit(priced)
    submit(page, priced, FLAT)
    assert page.is_visible("#result")
    submit(page, priced, change)
    assert words in page.inner_text("#refusal")
    assert not page.is_visible("#result")


def test_an_open_class_is_worded_as_open_and_past_our_own_limit_lies_a_slip(visit):
    area, year = GUIDE["base"]["axes"]
    priced = guide(base=GUIDE["base"] | {"axes": [area | {"open_start": True}, year]})
    page = visit(priced)
    refusals = ("121", "Bereich: bis 120 m²", "range is up to 120 m²"), ("2", "nicht stimmen", "not plausible")
    for said, shown, printed in refusals:
        submit(page, priced, FLAT | {"area": said})
        assert shown in page.inner_text("#refusal")
        with pytest.raises(GuidebuilderError, match=printed):
            priced.assess(FLAT | {"area": said})


def test_a_result_goes_as_soon_as_an_answer_changes(visit):
    page = visit(guide())
    submit(page, guide(), FLAT)
    page.fill("[name=q0]", "60")
    assert not page.is_visible("#result")


def test_one_button_answers_the_open_flags_and_no_others(visit):
    page = visit(guide(questions=GUIDE["questions"] | {name: {"kind": "flag", "label": name} for name in "ab"}))
    page.check("[name=q4][value=yes]")
    page.click(".rest button")
    assert page.eval_on_selector_all(":checked", "all => all.map(i => i.value)") == ["no", "yes", "no", "no"]


def test_the_printout_has_the_answers_the_sum_and_the_marks(visit):
    priced = guide(language="en", base=GUIDE["base"] | {"thin": [[1, 1]]})
    page = visit(priced)
    submit(page, priced, FLAT | {"area": "110"})
    (sheet,) = PdfReader(io.BytesIO(page.pdf())).pages
    text = " ".join(sheet.extract_text().split())
    for words in ("Synthetic data", "1 May 2026", "1,039.50", "8.35*", "8(3) MsV", "Ofen no", "110 m²", priced.digest):
        assert words in text
    assert "Calculate" not in text


def test_hostile_texts_stay_text(visit):
    hostile = "</script><img src=x onerror=console.log(1)><!-- {{ 7*7 }} {label} $& \"'"
    questions = {
        name: question | {"label": hostile, "definition": hostile} for name, question in GUIDE["questions"].items()
    }
    questions["zone"]["levels"] = {"1": hostile, "2": hostile + "2"}
    questions["year"]["unit"] = hostile
    questions["__proto__"] = {"kind": "flag", "label": hostile}
    base = GUIDE["base"] | {"title": hostile, "source": hostile}
    priced = guide(municipality=hostile, questions=questions, base=base, not_covered=[hostile], unpriced={"x": hostile})
    page = visit(priced)
    submit(page, priced, FLAT | {"stove": "yes", "area": hostile, "__proto__": "no"})
    assert page.inner_text("#refusal").count(hostile) == 4
    submit(page, priced, FLAT)
    assert page.inner_text("#rent") == "9,45"
    assert all(hostile in page.inner_text(part) for part in ("header", "form", "#steps", "footer"))
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_the_policy_allows_nothing_but_the_page_itself(visit):
    page = visit(guide())
    policy = page.get_attribute("[http-equiv=Content-Security-Policy]", "content")
    assert policy.startswith("default-src 'none';")
    sources = {source for rule in policy.split(";") for source in rule.split()[1:]}
    assert {source for source in sources if not source.startswith("'sha256-")} == {"'none'", "data:"}
    # Without the policy this would succeed, and it needs no network.
    assert page.evaluate("fetch('data:,x').then(() => 'fetched', () => 'blocked')") == "blocked"
    assert any("Content Security Policy" in error for error in visit.errors)
    page.goto(page.url)
    visit.errors.clear()


@pytest.mark.parametrize(("language", "width"), [("de", 320), ("en", 1280)])
def test_axe_finds_nothing_and_nothing_runs_off_the_screen(visit, language, width):
    axe = TOOLS / "node_modules" / "axe-core" / "axe.min.js"
    required(axe.is_file(), "axe-core")
    logo = io.BytesIO()
    Image.new("RGB", (600, 200), "teal").save(logo, "PNG")
    questions = GUIDE["questions"] | {name: {"kind": "flag", "label": name} for name in "ab"}
    priced = guide(language=language, questions=questions, base=GUIDE["base"] | {"thin": [[1, 1]]})
    page = visit(priced, Look("#7a1f3d", logo.getvalue()), width=width)
    assert page.evaluate("document.images[0].naturalWidth") == 600
    assert page.evaluate("getComputedStyle(document.querySelector('h1')).color") == "rgb(122, 31, 61)"
    page.evaluate(axe.read_text())
    for flat, shown in ((None, "#waiting"), ({"area": "5"}, "#refusal"), (FLAT | {"a": "no", "b": "no"}, "#result")):
        if flat:
            submit(page, priced, flat)
        assert page.is_visible(shown)
        assert page.evaluate("axe.run().then(found => found.violations)") == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_page_is_the_same_for_a_guide_and_for_its_file(tmp_path):
    built = stages_of(tmp_path, town()).guide
    assert calculator_html(built) == calculator_html(Guide.from_json(built.to_json(), "guide.json"))


def test_both_languages_have_the_same_sentences():
    for section in ("calculator", "calculator_script"):
        assert wording("de")[section].keys() == wording("en")[section].keys()
