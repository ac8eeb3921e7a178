"""Typed-in guides against Berlin's and Passau's published figures, hand calculations and brute force."""

import csv
import hashlib
import json
import random
import shutil
import subprocess
import sys
from decimal import Decimal
from itertools import pairwise
from math import prod
from pathlib import Path

import openpyxl
import pytest
import tomli_w
import xlsxwriter
from support import SHARED, needs_shared

from guidebuilder import Guide, GuidebuilderError

TOWNS = ("euroheim", "prozentau", "faktorfurt", "spannenberg")
AREA, YEAR = {"label": "Wohnfläche", "kind": "area"}, {"label": "Baujahr", "kind": "year"}
SPAN = {"source": "Spanne", "unit": "percent", "lower": -17, "upper": 17}


def example(name):
    return Path(__file__).parents[1] / "examples" / name / "guide.toml"


def typed(folder, **settings):
    usual = {"format": 1, "municipality": "Teststadt", "reference_date": "1.9.2025", "questions": {"area": AREA}}
    text = tomli_w.dumps({key: value for key, value in (usual | {"span": SPAN} | settings).items() if value})
    (folder / "guide.toml").write_text(text, encoding="utf-8")
    return Guide.load(folder / "guide.toml")


def edited(folder, name, old, new):
    """The example town with a text replaced in whichever of its files has it."""
    shutil.copytree(example(name).parent, folder, dirs_exist_ok=True)
    (file,) = (file for file in folder.iterdir() if old in file.read_text("utf-8"))
    file.write_text(file.read_text("utf-8").replace(old, new, 1), encoding="utf-8")
    return folder / "guide.toml"


def without_flags(guide):
    return {name: "nein" for name, question in guide.questions.items() if question.kind == "flag"}


@needs_shared
def test_berlin_gives_its_official_example_and_each_of_its_cells(tmp_path):
    """The shared file has only each class's upper limit, and starts again at 1918 for the next location."""
    starts = {"1918": "", "1949": 1919, "1964": 1950, "1972": 1965, "1985 West": 1973, "1990 West": 1986}
    starts |= {"1990 Ost": 1973, "2001": 1991, "2009": 2002, "2015": 2010, "2022": 2016}
    years = {end: f"{start} bis {end[:4]}" for end, start in starts.items()}
    published = list(csv.reader((SHARED / "berlin-2024-table.csv").read_text("utf-8").splitlines()))
    locations, rows = iter(["einfach", "mittel", "gut"]), []
    for before, (number, year, area, *values) in pairwise(published):
        if year == "1918" != before[1]:
            location = next(locations)
        rows.append([number, location, year[5:] or "alle", years[year], before[2] * (before[1] == year), area, *values])
    head = "Zeile;lage;gebiet;year;Wohnfläche ab;Wohnfläche bis unter;unten;Mittelwert;oben"
    (tmp_path / "t.csv").write_text("\n".join([head, *map(";".join, rows)]), encoding="utf-8")
    groups = [f"gruppe{number}" for number in range(1, 6)]
    berlin = typed(
        tmp_path,
        questions={
            "area": AREA,
            "year": YEAR,
            "lage": {"label": "Wohnlage", "answers": ["einfach", "mittel", "gut"]},
            "gebiet": {"label": "Gebiet", "answers": ["West", "Ost"]},
        }
        | {name: {"label": name, "answers": ["plus", "null", "minus"]} for name in groups},
        base={"source": "Mietspiegeltabelle", "file": "t.csv"},
        placement=[{"source": name, "by": name, "values": {"plus": 20, "null": 0, "minus": -20}} for name in groups],
        span=None,
    )
    votes = dict(zip(groups, ["plus", "plus", "minus", "plus", "minus"], strict=True))
    result = berlin.assess(votes, area=60, year=1930, lage="mittel", gebiet="West")
    figures = (result.lower, result.middle, result.upper, result.steps[-1].change, result.rent_per_m2)
    assert list(map(str, figures)) == ["6.02", "7.12", "9.19", "0.41", "7.53"]
    assert (
        result.steps[0].label == "Zeile 63 – Wohnlage: mittel; Wohnfläche: 50 bis unter 65 m²; Baujahr: 1919 bis 1949"
    )
    assert len(rows) == 163
    for _, lage, gebiet, year, start, _, *values in rows:
        flat = {"area": start or 20, "year": year[-4:], "lage": lage, "gebiet": gebiet.replace("alle", "Ost")}
        result = berlin.assess(dict.fromkeys(groups, "null") | flat)
        assert [str(value).replace(".", ",") for value in (result.lower, result.rent_per_m2, result.upper)] == values


@needs_shared
def test_passau_is_read_as_its_file_stands(tmp_path):
    shutil.copy(SHARED / "passau-2024-base.csv", tmp_path)
    works = [f"work{number}" for number in range(12)]
    years = ["bis 1918", "1919–1945", "1946–1977", "1978–1984", "1985–1995", "1996–2004", "2005–2012", "2013–2018"]
    items = [
        {"by": "lage", "values": {"A": 0, "B": -7, "C": -10}},
        {"by": "year", "values": dict(zip([*years, "2019–2023"], [0, -7, -10, -5, -1, 6, 12, 19, 24], strict=True))},
        {"when": {"works": "mindestens 3"}, "value": 6},
        {"items": {"kitchen": 4, "terrace": 6}},
        {"when": {"lift": True, "storeys": "unter 5"}, "value": 7},
    ]
    headers = {"von": "area von", "bis_unter": "area bis unter", "low": "", "med": "Wert", "hi": ""}
    passau = typed(
        tmp_path,
        questions={
            "area": AREA,
            "year": YEAR,
            "lage": {"label": "Lage", "answers": ["A", "B", "C"]},
            "storeys": {"label": "Geschosse", "kind": "count"},
        }
        | {name: name for name in ("kitchen", "terrace", "lift", *works)},
        tallies={"works": {"label": "Sanierung", "plus": works}},
        base={"source": "Tabelle 1", "file": "passau-2024-base.csv", "headers": headers},
        surcharges=[item | {"source": "Tabelle 2", "unit": "percent"} for item in items],
    )
    plain = without_flags(passau) | {"year": 1900, "lage": "A", "storeys": 4}
    for row in (SHARED / "passau-2024-base.csv").read_text("utf-8").replace(",", ".").splitlines()[1:]:
        start, _, low, middle, high = map(Decimal, row.split(";"))
        result = passau.assess(plain, area=start)
        assert result.rent_per_m2 == middle
        # The published ends can be a cent off 17 % of the published middle: 11.64 × 1.17 = 13.6188 stands as 13.61.
        assert max(abs(result.lower - low), abs(result.upper - high)) <= Decimal("0.01")
    flat = plain | {"area": 65, "year": 1970, "lage": "B", "kitchen": 1, "lift": 1} | dict.fromkeys(works[:3], 1)
    rents = [passau.assess(flat | change).rent_per_m2 for change in ({}, {"work0": 0}, {"storeys": 5}, {"terrace": 1})]
    # 8.26 × (1 − 0.07 − 0.10 + 0.06 + 0.04 + 0.07), and then with 6 less, 7 less and 6 more
    assert list(map(str, rents)) == ["8.26", "7.76", "7.68", "8.76"]
    with pytest.raises(GuidebuilderError, match="25 to under 150"):
        passau.assess(plain, area=150)


@pytest.mark.parametrize("name", TOWNS)
def test_a_pocket_calculator_confirms_each_line(name):
    guide, chance = Guide.load(example(name)), random.Random(1)
    for _ in range(100):
        flat = {key: chance.choice(question.choices or "3456") for key, question in guide.questions.items()}
        flat |= {"flaeche": chance.randint(30, 99), "baujahr": chance.randint(1890, 2024)}
        result = guide.assess(flat | {group[0]: "no" for group in guide.exclusive})
        carried, waiting = 0, []
        for step in result.steps:
            assert bool(step.source) == (step.kind != "sum")
            if step.change is None:
                waiting.append(step.amount)
                continue
            if step.kind == "sum":
                total = sum(waiting) if step.unit == "percent" else prod(waiting)
                assert step.amount == total.quantize(Decimal("0.001"), "ROUND_HALF_UP")
            added = {"percent": step.amount * (step.of or 0) / 100, "factor": carried * step.amount}
            change = added.get(step.unit, step.amount).quantize(Decimal("0.01"), "ROUND_HALF_UP")
            carried = change if step.unit == "factor" else carried + change
            assert step.carried == carried
        assert result.rent_per_m2 == carried


@pytest.mark.parametrize("name", TOWNS)
def test_it_is_written_as_a_guide_json_that_is_the_same_guide(run, tmp_path, name):
    guide, file = Guide.load(example(name)), tmp_path / "guide.json"
    assert guide.base.source in run("tables", example(name)).out
    assert guide.digest in run("tables", example(name), "--out", file).out
    assert (Guide.load(file), hashlib.sha256(file.read_bytes()).hexdigest()) == (guide, guide.digest)
    assert "there already" in run("tables", example(name), "--out", file).err


def test_assess_takes_it_and_imports_no_numerical_library():
    answers = ["flaeche=65", "baujahr=1910", "lage=zentral", "balkon=0", "kueche=0", "parkett=0", "pvc=1", "stuck=1"]
    command = [sys.executable, "-X", "importtime", "-m", "guidebuilder", "assess", example("euroheim"), *answers]
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, check=True)
    result = json.loads(done.stdout)
    # 9.65 + 1.35 − 0.40 + 0.50, and the span of the central location
    assert [result[key] for key in ("rent_per_m2", "lower", "upper", "thin")] == [11.10, 9.20, 13.35, True]
    assert [step["source"] for step in result["steps"][:3]] == ["Tabelle 1", "Tabelle 2", "Tabelle 3"]
    assert not {"numpy", "pandas", "pyarrow"} & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize(
    ("classes", "settings", "areas"),
    [
        (["unter 40", "40 bis unter 60", "ab 60"], {}, ["39.999", "40", "59.999", "60"]),
        (["< 40 qm", "40 - < 60 qm", "60 m² und mehr"], {}, ["39.999", "40", "59.999", "60"]),
        (["bis 40 m²", "über 40 m² bis 60 m²", "Über 60"], {}, ["40", "40.001", "60", "60.001"]),
        (["up to 40", "over 40 to 60", "more than 60"], {}, ["40", "40.001", "60", "60.001"]),
        (["bis 40,00", "40,01–60,00", "ab 60,01"], {"decimals": 2}, ["40.004", "40.005", "60.004", "60.005"]),
        (["bis 40", "41 - 60", "ab 61"], {"decimals": 0, "rounding": "down"}, ["40.99", "41", "60.99", "61"]),
        (["bis 40", "41 bis 60", "ab 61"], {"decimals": 0, "rounding": "up"}, ["40", "40.01", "60", "60.01"]),
    ],
)
def test_an_edge_falls_on_the_side_that_the_words_say(tmp_path, classes, settings, areas):
    base = {"source": "T", "by": "area", "values": dict(zip(classes, [9, 8, 7], strict=True))}
    guide = typed(tmp_path, questions={"area": AREA | settings}, base=base)
    results = [guide.assess(area=Decimal(area)) for area in areas]
    assert [result.rent_per_m2 for result in results] == [9, 8, 8, 7]
    assert [result.area for result in results] == list(map(Decimal, areas))


@pytest.mark.parametrize("seed", range(10))
def test_uneven_fields_are_found_as_a_search_finds_them_and_none_may_be_missing(tmp_path, seed):
    chance = random.Random(seed)
    fields = [(20, 120, 1900, 2020)]
    for _ in range(15):
        a, b, y, z = fields.pop(0)
        area, year = chance.randint(a, b), chance.randint(y, z)
        halves = [(a, area, y, z), (area, b, y, z)] if chance.random() < 0.5 else [(a, b, y, year), (a, b, year, z)]
        fields += [half for half in halves if half[0] < half[1] and half[2] < half[3]]
    rows = [f"über {a} bis {b};{y} bis {z - 1};{5 + at}" for at, (a, b, y, z) in enumerate(fields)]

    def load(rows):
        (tmp_path / "t.csv").write_text("\n".join(["area;year;Wert", *rows]), encoding="utf-8")
        questions = {"area": AREA | {"range": "über 20 bis 120"}, "year": YEAR | {"range": "1900 bis 2019"}}
        return typed(tmp_path, questions=questions, base={"source": "T", "file": "t.csv"})

    guide = load(chance.sample(rows, len(rows)))
    for at, (a, b, y, z) in enumerate(fields):
        for area, year in ((a + 0.01, y), (b, z - 1)):
            assert guide.assess(area=area, year=year).rent_per_m2 == 5 + at
    with pytest.raises(GuidebuilderError, match="gap"):
        load(chance.sample(rows, len(rows) - 1))
    with pytest.raises(GuidebuilderError, match="overlap"):
        load([*rows, "über 60 bis 61;1950;7"])


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (
            "euroheim",
            "35 bis unter 50",
            "36 bis unter 50",
            "gap: there is no value for Wohnfläche: 35 bis unter 36 m².",
        ),
        ("euroheim", "35 bis unter 50", "35 bis 50", "overlap: tabelle-1.csv, row 3 and tabelle-1.csv, row 4"),
        ("euroheim", "1919 bis 1948", "1919 bis 1949", "Baujahr: 1949. Check the classes above them."),
        ("euroheim", "1919 bis 1948", "1920 bis 1948", "no value for Baujahr: 1919."),
        ("euroheim", "1919 bis 1948", "1948 bis 1919", "out of order: it ends before it starts"),
        ("euroheim", "1919 bis 1948", "1919-48", "all four digits"),
        ("euroheim", ";9,95;", ";;", "no value for Wohnfläche: 35 bis unter 50 m²; Baujahr: 1949 bis 1977."),
        ("euroheim", ";9,95;", ";99,5;", 'row 3: "99,5" is not plausible'),
        ("euroheim", ";9,95;", ";9;95;", "row 3: has a cell without a header"),
        ("euroheim", ";9,95;", ";9,955;", "more than 2 decimals"),
        ("euroheim", ";9,05;", ";9,50;", "give 10.90 €/m², not 10,45"),
        ("euroheim", 'mittel = "0", ', "", "no value for Wohnlage: mittel."),
        ("euroheim", '"+0,25"', '"+2 %"', "is not an amount in €/m²"),
        ("euroheim", '"+0,25"', "0,25", "a number with a comma"),
        ("euroheim", '"-1,90"', '"1,90"', "needs its minus sign"),
        ("euroheim", ', pvc = "-0,40"', "", "no table depends on pvc"),
        ("euroheim", 'by = "lage"', 'by = "laage"', 'Did you mean "lage"?'),
        ("euroheim", 'rows = "flaeche"\ncolumns = "baujahr"', "", "needs rows and columns"),
        ("euroheim", 'file = "tabelle-1.csv"', 'file = "../tabelle-1.csv"', "outside the guide's folder"),
        ("euroheim", 'source = "Tabelle 2"', "", "surcharges[1].source is missing"),
        ("euroheim", "2028-02-29", '"30.2.2028"', "valid_until"),
        ("prozentau", '"dach", ', '"dahc", ', 'Did you mean "dach"?'),
        ("prozentau", '"unter 6"', '"ab 31"', "applies to no flat"),
        ("prozentau", "[span]", "[[surcharges]]\nsource='x'\nunit='percent'\nitems={kueche=5}\n[span]", "count twice"),
        ("faktorfurt", ", decimals = 0", "", "add decimals = 0"),
        ("faktorfurt", '"1,025"', '"1025"', "not plausible as a factor"),
        ("spannenberg", "6,15;7,40;9,20", "7,40;6,15;9,20", "row 11: values out of order"),
        ("spannenberg", "–;–;–", "–;9;–", "values out of order"),
        ("spannenberg", "bis 1990;alle", "bis 1990;", '"" is not a class'),
        ("spannenberg", '"über 0" = 20', '"über 0" = 21', "more than 100 %"),
        ("spannenberg", "[base]", "[[surcharges]]\nsource='x'\nunit='euro'\nvalue=1\n[base]", "surcharges_move_span"),
    ],
)
def test_a_slip_is_named(run, tmp_path, name, old, new, message):
    refused = run("tables", edited(tmp_path, name, old, new))
    assert refused.status == 2
    assert message in refused.err


def test_a_year_with_two_digits_is_a_slip_unless_the_tables_hold_it():
    guide = Guide.load(example("euroheim"))
    flat = without_flags(guide) | {"flaeche": 60, "lage": "mittel", "baujahr": 72}
    with pytest.raises(GuidebuilderError, match=r"72 is not a year\. Write all four digits"):
        guide.assess(flat)
    coded = Guide.from_json(guide.content.replace(b" 1000,", b" 0,"), "guide.json")  # 0 may stand for "never"
    assert coded.assess(flat | {"baujahr": 0}).rent_per_m2 == guide.assess(flat | {"baujahr": 1900}).rent_per_m2


def test_the_manual_s_first_guide_gives_the_rent_that_it_says(tmp_path):
    manual = (Path(__file__).parents[1] / "docs" / "guides.md").read_text("utf-8")
    for language, name in (("toml", "guide.toml"), ("csv", "tabelle-1.csv")):
        (tmp_path / name).write_text(manual.split(f"```{language}\n")[1].partition("```")[0], encoding="utf-8")
    result = Guide.load(tmp_path / "guide.toml").assess(flaeche=65, baujahr=1972, lage="gut", balkon="ja", stuck="nein")
    assert str(result.rent_per_m2) == "10.00"
    assert "9.05 + 0.70 + 0.25 = 10.00" in manual


def test_a_base_table_may_come_in_parts(tmp_path):
    parts = [
        {"source": source, "when": {"year": years}, "by": "area", "values": values}
        for source, years, values in (
            ("T 1", "bis 1990", {"bis 50": 8, "über 50": 7}),
            ("T 2", "ab 1991", {"alle": 11}),
        )
    ]
    (step,) = typed(tmp_path, questions={"area": AREA, "year": YEAR}, base=parts).assess(area=60, year=1991).steps
    assert (step.amount, step.label) == (11, "T 2 – Baujahr: ab 1991")


@pytest.mark.parametrize(
    ("encoding", "change"),
    [
        ("cp1252", lambda text: text.replace("\n", "\r\n")),
        ("utf-16", lambda text: text.replace(";", "\t")),
        ("utf-8-sig", lambda text: text.replace(",", ".").replace(";", ",")),
        ("utf-8", lambda text: f"Tabelle 1, in €/m²\n\n;Baujahr\n{text};;;;;\n* wenige Fälle\n"),
        ("utf-8", lambda text: "".join(f";{line.upper()} ;;\n" for line in text.splitlines())),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, encoding, change):
    table = shutil.copytree(example("euroheim").parent, tmp_path / "town") / "tabelle-1.csv"
    table.write_bytes(change(table.read_text("utf-8")).encode(encoding))
    assert Guide.load(table.with_name("guide.toml")).digest == Guide.load(example("euroheim")).digest


def test_a_workbook_is_read_but_not_a_percentage_that_it_stores_as_a_fraction(tmp_path):
    book = openpyxl.Workbook()
    sheets = {
        "Basis": [["Wohnfläche (m²)", "Miete in €/m²"], ["bis 50", 8.1 + 0.2], ["über 50", 7]],
        "Alter": [["Baujahr", "Prozent"], ["bis 1990", -0.07], ["ab 1991", 0]],
    }
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    base = {"source": "T", "file": "t.xlsx", "sheet": "basis"}
    assert typed(tmp_path, base=base).assess(area=50).rent_per_m2 == Decimal("8.30")
    with pytest.raises(GuidebuilderError, match='sheet = "Basis" or "Alter"'):
        typed(tmp_path, base={"source": "T", "file": "t.xlsx"})
    percentages = [base | {"sheet": "Alter", "unit": "percent"}]
    with pytest.raises(GuidebuilderError, match=r"can mean -0\.07 % or -7 %"):
        typed(tmp_path, questions={"area": AREA, "year": YEAR}, base=base, surcharges=percentages)


def test_a_surcharge_whose_formula_was_never_calculated_is_not_read_as_zero(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for row, values in enumerate([["Baujahr", "Zuschlag"], ["bis 1990", -0.3], ["ab 1991", "=0.2+0.3"]]):
            sheet.write_row(row, 0, values)
    base = {"source": "T", "by": "area", "values": {"bis 50": 8, "über 50": 7}}
    surcharges = [{"source": "Z", "file": "t.xlsx", "unit": "euro"}]
    with pytest.raises(GuidebuilderError, match="cell B3 has a formula that was never calculated"):
        typed(tmp_path, questions={"area": AREA, "year": YEAR}, base=base, surcharges=surcharges)


def test_a_table_past_the_limit_is_refused(tmp_path):
    rows = (f"{5 + at} bis unter {6 + at};{1800 + at};7" for at in range(150))
    (tmp_path / "t.csv").write_text("\n".join(["area;year;Wert", *rows]))
    with pytest.raises(GuidebuilderError, match="limit of 20,000 cells"):
        typed(tmp_path, questions={"area": AREA, "year": YEAR}, base={"source": "T", "file": "t.csv"})
