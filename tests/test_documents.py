"""What the PDFs and the workbook say. Their text is read back by poppler, which the product does not use."""

import io
import json
import re
import subprocess
from dataclasses import replace
from decimal import Decimal

import numpy as np
import openpyxl
import pytest
from PIL import Image
from programs import program, verapdf_faults
from pypdf import PdfReader
from support import FEATURES, edited, town, write_study

import guidebuilder
from guidebuilder.challengers.table import CHALLENGERS
from guidebuilder.office.voice import Voice
from guidebuilder.pipeline.stages import Stages
from guidebuilder.report.document import to_pdfs
from guidebuilder.report.documents import documents
from guidebuilder.report.rules import rule_in_words
from guidebuilder.report.wording import wording
from guidebuilder.seal.archive import unpack

HOSTILE = '<link rel=attachment href="secret.txt">{{ 7*7 }}$x^$'
TEXTS = f"""# foreword
Dear *reader*, {HOSTILE} <script>x</script> Dvořák ✓ e\u0301 Woh\u00adnung.

# placement
## Aid

| Item | Share |
|---|--:|
| **Garden** | +20 % |

3. third
   - nested

> quoted

---

# cleaning
A remark on cleaning.
"""


def text_of(built, name, *options):
    command = [program("pdftotext"), "-layout", *options, built.folder / "public" / name, "-"]
    return re.sub(r"\s+", " ", subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout)


@pytest.fixture(scope="module")
def bad_news(tmp_path_factory):
    """Too few flats, a missing interaction and a useless feature, in a study whose texts are hostile."""
    folder = tmp_path_factory.mktemp("bad")
    flats = town(450).assign(noise=np.arange(450) % 2, firm=lambda f: (f.index % 3 == 0).astype(int))
    flats["rent"] += 4 * flats.bath * flats.balcony + 1.5 * flats.firm
    features = {
        "noise": {"kind": "flag", "label": "Rauschen"},
        "firm": {"kind": "flag", "label": "Firma", "legal": "extra-legal"},
        "year": FEATURES["year"] | {"label": HOSTILE},
    }
    study = write_study(
        folder,
        flats,
        guide={"municipality": '"><b>Stadt</b>'},
        publication={"recognition": {"tenants": HOSTILE}, "published": "2027-02-02"},
        features=features,
        model={"form": "percent", "interactions": [["bath", "location"]]},
        benchmark={"models": "bagging", "folds": 3},
    )
    return guidebuilder.build(study, folder / "out")


@pytest.fixture(scope="module")
def english(tmp_path_factory):
    """The table method, with all that an office can add."""
    folder = tmp_path_factory.mktemp("english")
    (folder / "texts.md").write_text(TEXTS, encoding="utf-8")
    (folder / "secret.txt").write_text("top secret")
    (folder / "streets.csv").write_text("Street;Class\n" + "".join(f"Road {n};{n % 3}\n" for n in range(130)))
    Image.new("RGBA", (300, 90), (200, 30, 30, 128)).save(folder / "logo.png")
    own = {"texts": "texts.md", "logo": "logo.png", "colour": "#ffcc00", "directory": {"file": "streets.csv"}}
    names = {"area": "Area", "year": "Year", "location": "Location", "bath": "Bath", "balcony": "Balcony"}
    features = {name: FEATURES[name] | {"label": label} for name, label in names.items()}
    features["location"] |= {"levels": {"1": "plain", "2": "good", "3": "=best"}, "legal": "location"}
    study = write_study(
        folder,
        edited(town(500), bath=dict.fromkeys(range(2, 30))),
        guide={"language": "en", "municipality": "Testham"},
        publication=own,
        features=features,
        model={"form": "table"},
        tables={"cells": ["location", "bath"]},
        benchmark={"folds": 3},
    )
    return guidebuilder.build(study, folder / "out")


@pytest.fixture(params=["signed", "bad_news", "english"])
def built(request):
    fixture = request.getfixturevalue(request.param)
    return getattr(fixture, "built", fixture)


def guide_json(built):
    return json.loads((built.folder / "public" / "guide.json").read_text(encoding="utf-8"), parse_float=Decimal)


def printed(guide, value, unit):
    if value is None:
        return "–"
    text = f"{value:{'+' * bool(value and unit != 'rent')}.{1 if unit == 'percent' else 2}f}".replace("-", "−")
    return text.replace(".", "," if guide["language"] == "de" else ".") + " %" * (unit == "percent")


def test_the_brochure_prints_every_figure_of_guide_json(built):
    guide, text = guide_json(built), text_of(built, "guide.pdf").replace("*", "")
    base, span = guide["base"], guide["span"]
    starts = next(axis["starts"] for axis in base["axes"] if axis["feature"] == "area")
    at = 0
    for number, row in enumerate(base["values"]):
        line = rf"{starts[number % len(starts)]} \D+\d+ " + " ".join(printed(guide, value, "rent") for value in row)
        if base["counts"]:
            ends = zip(span["lower"]["values"][number], span["upper"]["values"][number], strict=True)
            line += "".join(f" {printed(guide, a, 'rent')}–{printed(guide, b, 'rent')}" for a, b in ends if a)
            line += "".join(f" {count} flats" for count in base["counts"][number] if count)
        at = re.compile(line).search(text, at).end()
    for table in guide["surcharges"]:
        question = guide["questions"][table["axes"][0]["feature"]]
        labels = list(question["levels"].values()) or ["nein", "ja"]
        rows = table["values"] if table["axes"][1:] else [[value] for value in table["values"][0]]
        for label, row in list(zip(labels, rows, strict=True))[len(table["axes"]) == 1 and not question["levels"] :]:
            at = text.index(f"{label} " + " ".join(printed(guide, value, table["unit"]) for value in row), at)
    if span["unit"] != "rent":
        ends = (printed(guide, span[end]["values"][0][0], span["unit"]) for end in ("lower", "upper"))
        assert f"Alle Wohnungen {' '.join(ends)}" in text[at:]


def test_the_worked_example_adds_up_by_hand(signed):
    text = text_of(signed.built, "guide.pdf").partition("Berechnung für die Beispielwohnung")[2]
    lines = text.partition("Ihre Berechnung")[0].replace(",", ".").replace("−", "-")
    a, b, c, d, e, f, g = (
        Decimal(re.search(rf" {letter} (?:.*? )??([-+]?[\d.]+) (€/m²|m²|€) ", re.sub(r"\(.*?m²", "", lines))[1])
        for letter in ("A Basis[^ ]*", "B Summe", "C Mittlere", "D Unterer", "E Oberer", "F Wohnfläche", "G Mittlere")
    )
    down, up = map(Decimal, re.findall(r"züglich ([\d.]+)", lines))
    assert (a + b, c - down, c + up, round(c * f, 2)) == (c, d, e, g)


def test_the_workbook_holds_every_figure_as_a_number(built):
    guide, book = guide_json(built), openpyxl.load_workbook(built.folder / "public" / "tables.xlsx")
    cells = {
        sheet.title: [cell for row in sheet.iter_rows() for cell in row if cell.value is not None] for sheet in book
    }
    names = wording(guide["language"])["workbook"]["sheets"]

    def numbers(sheet):
        return [Decimal(str(cell.value)) for cell in cells.get(names[sheet], ()) if cell.data_type == "n"]

    def values(*tables):
        return [value for table in tables for row in table["values"] for value in row if value is not None]

    assert (numbers("base"), numbers("surcharges")) == (values(guide["base"]), values(*guide["surcharges"]))
    assert (numbers("span")[::2], numbers("span")[1::2]) == (
        values(guide["span"]["lower"]),
        values(guide["span"]["upper"]),
    )
    assert sum("*" in cell.number_format for cell in cells[names["base"]]) == len(guide["base"]["thin"])
    assert {cell.data_type for sheet in cells.values() for cell in sheet} == {"n", "s"}


def test_the_pdfs_are_pdf_a_and_pdf_ua(signed, bad_news, english):
    pdfs = [
        one.folder / "public" / name
        for one in (signed.built, bad_news, english)
        for name in ("guide.pdf", "justification.pdf")
    ]
    assert verapdf_faults(*pdfs) == ""
    for reader in map(PdfReader, pdfs):
        assert (bool(reader.outline), dict(reader.attachments)) == (True, {})


def test_verify_finds_the_text_of_each_document(built):
    assert guidebuilder.verify(built.archive, quick=True)["documents"].status == "passed"


def test_the_summary_has_two_pages(built):
    contents = wording(built.guide.language)["justification"]["contents"]
    pages = (text_of(built, "justification.pdf", "-f", page, "-l", page) for page in "23")
    assert [f" {contents} 1 " in page for page in pages] == [False, True]


def test_each_checklist_row_names_a_page_that_shows_it(bad_news):
    text = text_of(bad_news, "justification.pdf")
    page = re.search(r"Ausreichende Stichprobe nicht erfüllt Ausgewertet sind 450 Wohnungen;\D* (\d+) ", text)[1]
    assert "Umfang der Stichprobe" in text_of(bad_news, "justification.pdf", "-f", page, "-l", page)


def documents_of(built, language="de"):
    stages = Stages.from_files(built.folder.parent / "study.toml")
    study = stages.study.changed("test", guide={"language": language})
    guide = built.guide.model_copy(update={"language": language})
    return documents(study, Voice(study.publication), guide, built.results, {}, False)


@pytest.mark.parametrize("streets", [0, 100])
def test_either_document_may_be_the_longer_one(signed, streets):
    """A long street directory sends the justification, with its figures, to a worker."""
    both = documents_of(signed.built)
    texts = {"guide.pdf": "Straßen:" + " Weg" * streets, "justification.pdf": '<img src="figure:rents" alt="Mieten">'}
    pdfs = to_pdfs({name: replace(both[name], html=f'<html lang="de">{text}') for name, text in texts.items()}, 2)
    guide, justification = (PdfReader(io.BytesIO(pdfs[name])).pages[0].extract_text() for name in texts)
    assert (guide.count("Weg"), "Nettokaltmiete" in justification) == (streets, True)


@pytest.mark.parametrize("language", ["de", "en"])
def test_each_table_and_figure_is_referred_to_and_each_link_leads_somewhere(signed, bad_news, language):
    for html in (each.html for one in (signed.built, bad_news) for each in documents_of(one, language).values()):
        ids, links = re.findall(r' id="([^"]+)"', html), set(re.findall(r' href="#([^"]+)"', html))
        numbered = re.findall(r'<(?:table|figure) id="([^"]+)"[^>]*>\s*<(?:caption|p class="caption")', html)
        assert len(ids) == len(set(ids))
        assert links <= set(ids)
        assert {name for name in numbered if not re.search(r"-\d+$", name)} <= links
        assert html.count("<figure") == html.count('<p class="reading">')


def keys(section, path=""):
    if isinstance(section, dict):
        return {key for name, part in section.items() for key in keys(part, f"{path}.{name}")}
    return {f"{path}[{len(section)}]" if isinstance(section, list) else path}


def test_both_languages_have_the_same_keys_and_words_for_every_parameter():
    assert keys(wording("de")) == keys({name: part for name, part in wording("en").items() if name != "terminal"})
    assert {key for one in CHALLENGERS.values() for key in (*one.parameters, *one.further)} <= set(
        wording("de")["parameters"]
    )


def test_neither_language_shows_in_the_other(signed, english):
    for name in ("guide.pdf", "justification.pdf"):
        german = text_of(signed.built, name).partition("Can machine learning")[0]
        assert not re.findall(r"(?i)\b(the|and|of|with|none|true|false|nan|area|year|bath|rent|\w+_\w+)\b", german)
        assert not re.findall(
            r"\b(der|die|und|bis|nicht|Tabelle|Wohn\w+|\d+,\d\d?)\b", text_of(english, name).replace("Wohnung.", "")
        )
    assert "as of 1 May 2026" in text_of(english, "guide.pdf")


def test_a_test_key_is_marked_on_every_page(signed):
    for name in ("guide.pdf", "justification.pdf"):
        pages = len(PdfReader(signed.built.folder / "public" / name).pages)
        assert all(
            "Testsignatur" in text_of(signed.built, name, "-f", n, "-l", n) for n in map(str, range(1, pages + 1))
        )


@pytest.mark.parametrize(
    ("bad", "good"),
    [
        ("genauer. Das spricht dafür, dass dem Modell ein Zusammenhang fehlt", "Keines traf die Mieten besser"),
        ("Rauschen", None),
        ("systematisch zu hoch oder zu niedrig", "nachweisbar zu hoch oder zu niedrig"),
        ("Veröffentlichung binnen neun Monaten“ (§ 21 Abs. 2 MsV)", None),
        ("Nicht erfüllt sind die Anforderungen „Anerkennung", None),
    ],
)
def test_bad_results_change_the_summary(signed, bad_news, bad, good):
    fine, poor = (text_of(one, "justification.pdf", "-l", "2") for one in (signed.built, bad_news))
    assert (bad in fine, bad in poor) == (False, True)
    assert not good or (good in fine, good in poor) == (True, False)


def test_build_names_what_is_not_met_or_missing(bad_news):
    lines = bad_news.open_duties
    assert len(lines) == sum(duty.status in ("not_met", "missing") for duty in bad_news.results.checklist)
    assert any(line.startswith("NOT MET: Publication") and "1 February 2027" in line for line in lines)
    assert any(line.startswith("MISSING: The sampling frame") and '"# Grundgesamtheit"' in line for line in lines)


def test_users_text_stays_text(bad_news, english):
    for name in ("guide.pdf", "justification.pdf"):
        text = text_of(bad_news, name)
        assert ('"><b>Stadt</b>' in text, "{{ 7*7 }}$x^$" in text, "Testsignatur" in text) == (True, True, False)
    assert f"Dear reader, {HOSTILE} <script>x</script>" in text_of(english, "guide.pdf")


def test_the_offices_voice_is_printed_and_archived(english):
    guide, justification = text_of(english, "guide.pdf"), text_of(english, "justification.pdf")
    assert all(f"Road {number} {number % 3}" in guide for number in range(130))
    assert guide.count("Street Class") > 2
    assert "Remark by the office A remark on cleaning." in justification
    assert "Garden +20 % 3. third" in guide
    assert len(PdfReader(english.folder / "public" / "guide.pdf").pages[0].images) == 1
    manifest = unpack(english.archive)["MANIFEST.sha256"].decode()
    assert all(name in manifest for name in ("texts.md", "logo.png", "directory.csv"))


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("(area - year) * 1.5 - (bath - 2)", "(Wohnfläche − Baujahr) × 1,5 − (Gehobenes Bad − 2)"),
        ("bath and (balcony or not bath)", "Gehobenes Bad und (Balkon oder nicht Gehobenes Bad)"),
        ("20 <= area < 30", "20 ist höchstens Wohnfläche und Wohnfläche liegt unter 30"),
        ('location in [2, "3"] and bath', "Wohnlage ist („gut“ oder „schön“) und Gehobenes Bad"),
        ("not (area > 1 and bath)", "nicht (Wohnfläche liegt über 1 und Gehobenes Bad)"),
        ("max(area, 3) + 1", "(größter Wert von: Wohnfläche; 3) + 1"),
    ],
)
def test_rules_in_words(signed, rule, words):
    assert rule_in_words(Stages.from_files(signed.folder / "study.toml").study, rule).striptags() == words
