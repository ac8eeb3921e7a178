"""A portfolio against the single call, flat by flat, and its files."""

import csv
import io
import json

import openpyxl
import pandas as pd
import pyreadstat
import pytest
from assess import random_flats
from cases import TOWNS, changed, example, mixed_guide, path_of
from python_calamine import load_workbook

from guidebuilder import GuidebuilderError
from guidebuilder.casework.flats import Flats
from guidebuilder.casework.portfolio import FIGURES, price_flats
from guidebuilder.report import portfolio
from guidebuilder.report.portfolio_json import portfolio_json

HEAD = "Nr;Wohnfläche;baujahr;lage;balkon;kueche;parkett;pvc;stuck"
ROWS = ["=1+1;65;1972;gut;ja;nein;ja;nein;nein", "007;500;1972;gut;0;0;0;0;0", "c;100,5;1930;mittel;0;0;0;0;0"]
GUIDE = path_of("euroheim")


def moving_span():
    base = example("prozentau").base.model_dump()
    lower, upper = (base | {"values": [[value + by for value in row] for row in base["values"]]} for by in (-1, 2))
    return mixed_guide(span={"unit": "rent", "lower": lower, "upper": upper})


def sinking():
    return changed(example("euroheim"), span={"unit": "euro", "lower": {"values": [[-10]]}, "upper": {"values": [[1]]}})


GUIDES = {town: lambda town=town: example(town) for town in TOWNS} | {
    "end": mixed_guide,
    "step": lambda: mixed_guide("step", "down", "base"),
    "sum": lambda: mixed_guide("sum", "up"),
    "moving span": moving_span,
    "unusable": sinking,
}


@pytest.mark.parametrize("kind", GUIDES)
def test_each_flat_gets_the_cents_or_the_reason_of_the_single_call(tmp_path, kind):
    guide = GUIDES[kind]()
    flats = random_flats(guide, 400).astype(str)
    for row, name in enumerate([*guide.questions] * 3):
        flats.loc[row // 2, name] = ("", "k.A.", "1.234", "0", "9999")[row % 5]
    flats.to_csv(tmp_path / "flats.csv", index=False)
    read = Flats.read(guide, tmp_path / "flats.csv")
    priced = price_flats(guide, read.said)
    listed = json.loads("".join(portfolio_json(guide, read, priced)))
    for row, answers in enumerate(flats.drop(columns="id").to_dict("records")):
        try:
            single = guide.assess(answers)
            expected = [*(str(getattr(single, name)) for name in FIGURES), single.thin, None]
            assert listed[row] == {"row": row + 2} | single.model_dump(mode="json")
        except GuidebuilderError as error:
            expected = [*["None"] * 6, False, " ".join(error.problems)]
            assert listed[row] == {"row": row + 2, "error": expected[-1]}
        assert [*(str(priced.figures[name][row]) for name in FIGURES), priced.thin[row], priced.errors[row]] == expected
    assert 20 < priced.refused.sum() < 330


@pytest.fixture
def file(tmp_path):
    (tmp_path / "flats.csv").write_text("\n".join(["Bestand 2026", "", HEAD, *ROWS]), encoding="cp1252")
    return tmp_path / "flats.csv"


def test_json_lists_the_flats_in_order_with_steps_or_an_error(run, file):
    first, second, third = json.loads(run("assess", GUIDE, "--flats", file, "--json").out)
    assert (first["row"], first["rent_per_m2"], first["monthly_rent"]) == (4, 10.45, 679.25)  # the brochure's example
    assert first["steps"][0]["amount"] == 9.05
    assert set(second) == {"row", "error"}
    assert "outside the tables" in second["error"]
    assert (third["monthly_rent"], third["thin"]) == (874.35, True)  # 8.70 × 100.5
    run("assess", GUIDE, "--flats", file, "--out", file.with_suffix(".json"))
    assert json.loads(file.with_suffix(".json").read_text()) == [first, second, third]


def test_tables_keep_the_files_columns_as_text(run, file, tmp_path):
    for name in ("out.csv", "out.xlsx"):
        assert "2 of 3 flats priced, 1 refused" in run("assess", GUIDE, "--flats", file, "--out", tmp_path / name).out
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig")), delimiter=";"))
    assert [(row["Nr"], row["monthly_rent"], row["thin"]) for row in rows] == [
        ("'=1+1", "679,25", "0"),
        ("007", "", ""),
        ("c", "874,35", "1"),
    ]
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(sheet[cell].value, sheet[cell].data_type) for cell in ("B2", "N2")] == [("=1+1", "s"), (679.25, "n")]
    for name in ("out.csv", "out.xlsx"):  # what we write can be priced again, and the old figures stay apart
        run("assess", GUIDE, "--flats", tmp_path / name, "--out", tmp_path / "again.csv", "--replace")
        again = pd.read_csv(tmp_path / "again.csv", sep=";", decimal=",")
        assert again["monthly_rent"].equals(again["monthly_rent (column 14)"])


def test_a_workbook_gives_any_text_back_to_two_other_readers(run, tmp_path, monkeypatch):
    monkeypatch.setattr(portfolio, "_ROWS_AT_ONCE", 3)
    notes = ["<r><t>x</t></r>", "a & b ]]> </c>", "_x0041_", "zwei\nZeilen", "a\x07b", "", "😀 ß", "x" * 40_000]
    pd.DataFrame({"Notiz": notes, "flaeche": 60, "baujahr": 1972, "lage": "mittel"}).to_parquet(tmp_path / "f.parquet")
    flags = [f"{name}=nein" for name in HEAD.split(";")[4:]]
    assert run("assess", GUIDE, "--flats", tmp_path / "f.parquet", *flags, "--out", tmp_path / "out.xlsx").status == 0
    _, *rows = load_workbook(tmp_path / "out.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [(row[1], row[8]) for row in rows] == [(note[:32_767], 543) for note in notes]  # 9.05 × 60
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx", read_only=True).active
    assert (sheet.calculate_dimension(), sheet["B2"].value, sheet["I9"].number_format) == ("A1:N9", notes[0], "0.00")


def test_nothing_is_overwritten_unasked_and_never_the_input(run, file, tmp_path):
    before, out = file.read_bytes(), tmp_path / "out.csv"
    out.write_text("mine")
    assert "--replace" in run("assess", GUIDE, "--flats", file, "--out", out).err
    assert "also read" in run("assess", GUIDE, "--flats", file, "--out", file, "--replace").err
    assert "must end in" in run("assess", GUIDE, "--flats", file, "--out", tmp_path / "out.pdf").err
    assert (out.read_text(), file.read_bytes()) == ("mine", before)
    out.chmod(0o600)
    assert run("assess", GUIDE, "--flats", file, "--out", out, "--replace").status == 0
    assert (out.stat().st_mode & 0o777, len(list(tmp_path.iterdir()))) == (0o600, 2)


def test_answers_fill_empty_cells_and_absent_columns_only_when_given(run, tmp_path):
    (file := tmp_path / "flats.csv").write_text("flaeche,baujahr,balkon\n60,1972,x\n60,1972,\n")
    assert "no column for lage (Wohnlage), kueche" in run("assess", GUIDE, "--flats", file).err
    others = ["lage=mittel", "kueche=0", "parkett=0", "pvc=0", "stuck=0", "--json"]
    assert "balkon (Balkon oder Loggia) is missing" in run("assess", GUIDE, "--flats", file, *others).out
    priced = json.loads(run("assess", GUIDE, "--flats", file, "balkon=0", *others).out)
    assert [flat["rent_per_m2"] for flat in priced] == [9.30, 9.05]


def test_all_flats_refused(run, tmp_path):
    (file := tmp_path / "flats.csv").write_text(f"{HEAD}\n{ROWS[1]}\n", encoding="utf-8")
    assert "0 of 1 flats priced" in run("assess", GUIDE, "--flats", file, "--out", tmp_path / "out.csv").out


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta", "sav"])
def test_stored_numbers_and_value_labels(run, tmp_path, suffix):
    flats = pd.DataFrame({"flaeche": [65.125], "baujahr": 1972, "lage": "gut", "balkon": 1})
    file = tmp_path / f"flats.{suffix}"
    if suffix == "sav":
        labels = {"lage": {1: "gut"}, "balkon": {1: "nein", 2: "ja"}}
        pyreadstat.write_sav(flats.assign(lage=1, balkon=2), file, variable_value_labels=labels)
    else:
        getattr(flats, {"xlsx": "to_excel", "parquet": "to_parquet", "dta": "to_stata"}[suffix])(file)
    (flat,) = json.loads(
        run("assess", GUIDE, "--flats", file, "kueche=0", "parkett=0", "pvc=0", "stuck=0", "--json").out
    )
    assert flat["monthly_rent"] == 651.25  # (9.05 + 0.70 + 0.25) × 65.125


def test_a_label_that_may_mean_no_is_not_taken_for_yes(run, tmp_path):
    flats = pd.DataFrame({"flaeche": [65], "baujahr": 1972, "lage": "gut", "balkon": 1})
    pyreadstat.write_sav(flats, tmp_path / "f.sav", variable_value_labels={"balkon": {1: "ohne Balkon"}})
    printed = run("assess", GUIDE, "--flats", tmp_path / "f.sav", "kueche=0", "parkett=0", "pvc=0", "stuck=0").out
    assert '"1 = ohne Balkon" is not an answer' in printed


def test_a_declared_missing_value_refuses_only_its_flat(run, tmp_path):
    flats = pd.DataFrame({"flaeche": [60, 99], "baujahr": 1972, "lage": "mittel", "balkon": 0})
    pyreadstat.write_sav(flats, tmp_path / "f.sav", missing_ranges={"flaeche": [99]})
    printed = run("assess", GUIDE, "--flats", tmp_path / "f.sav", "kueche=0", "parkett=0", "pvc=0", "stuck=0").out
    assert "543.00" in printed
    assert 'Row 2: flaeche: "NA" is not an answer' in printed
