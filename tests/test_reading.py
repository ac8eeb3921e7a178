"""However a survey is saved, it reads back equal or draws a message."""

import gzip
import re
import zipfile
from datetime import date

import numpy as np
import odf.table
import pandas as pd
import pyreadstat
import pytest
import rdata
import xlsxwriter
from numpy.testing import assert_array_equal
from odf.opendocument import OpenDocumentSpreadsheet
from support import SHARED, edited, needs_shared, refusal, stages_of, town, write_study

from guidebuilder import GuidebuilderError
from guidebuilder.pipeline.stages import Stages
from guidebuilder.survey import cells, datasets, workbook
from guidebuilder.survey.freeze import freeze

SETTINGS = {"rent_per_m2": None, "rent": "rent", "tenancy_start": "start"}
LABELS = {1: "mittel", 2: "gut", 3: "schön"}


def table(seed, count=60):
    flats = town(count, seed)
    days = np.random.default_rng(seed).integers(0, 2000, count)
    flats["start"] = pd.Timestamp("2020-06-01") + pd.to_timedelta(days, "D")
    flats["rent"] = (flats.rent * flats.area).round(2)
    return flats


def assert_reads_back(folder, name, flats, **sections):
    stages = stages_of(folder, survey=SETTINGS | {"file": name}, **sections)
    frozen = Stages.from_frozen(freeze(stages.study, stages.survey))
    for survey in (stages.survey, frozen.survey):
        assert not survey.problems
        for column in ("rent", "area", "year", "bath", "balcony"):
            assert_array_equal(survey.numbers[column], flats[column])
        assert_array_equal(survey.numbers["start"], (flats.start - pd.Timestamp(0)).dt.days)
        assert survey.texts["location"].to_pylist() == flats.location.astype(str).tolist()


def as_typed(flats, random):
    """The table as text, in one of the ways that people write it."""

    def pick(*options):
        return options[random.integers(len(options))]

    signs = pick({}, {",": ".", ".": ","}, {",": "\u00a0", ".": ","})
    case = pick(str.lower, str.upper, str.title)
    yes, no = pick(("1", "0"), ("ja", "nein"), ("WAHR", "FALSCH"), ("x", "0"), ("J", "N"), ("True", "False"))
    money, size = pick("{:.2f}", "{:,.2f} €", "EUR {:,.2f}"), pick("{:g}", "{:.1f} m²", "{:.2f}qm")
    day = pick("%d.%m.%Y", "%Y-%m-%d", "%d.%m.%y", "%Y-%m-%d %H:%M:%S", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", None)
    typed = pd.DataFrame(
        {
            "rent": [money.format(value).translate(str.maketrans(signs)) for value in flats.rent],
            "area": [size.format(value).translate(str.maketrans(signs)) for value in flats.area],
            "year": flats.year.astype(str),
            "location": flats.location.map(pick(str, LABELS.get, "{:02}".format)).map(case),
            "bath": np.where(flats.bath, yes, no),
            "balcony": np.where(flats.balcony, case(yes), case(no)),
            "start": flats.start.dt.strftime(day) if day else (flats.start - pd.Timestamp("1899-12-30")).dt.days,
            "remark": [pick("", 'Tür; "neu", 2 Zi.', "zwei\nZeilen", "=1+1") for _ in flats.index],
        }
    ).astype(str)
    typed = typed[list(random.permutation(typed.columns))].rename(columns=case)
    return typed.map(pick("{}", " {} ").format)


@pytest.mark.parametrize("seed", range(60))
def test_any_table_typed_in_any_way_reads_back_equal(tmp_path, seed):
    random, flats = np.random.default_rng(seed), table(seed)
    ending = ["\n", "\r\n"][seed % 2]
    text = as_typed(flats, random).to_csv(sep=random.choice(list(";,\t| ")), index=False, lineterminator=ending)
    title = random.choice(["", f"Mietspiegel 2026, Stand: Mai{ending}{ending}", f"{ending}Erhebung;;;{ending}"])
    text = title + text + ending * random.integers(3)
    (tmp_path / "s.csv").write_bytes(text.encode(random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    assert_reads_back(tmp_path, "s.csv", flats)


WRITERS = {
    "xlsx": lambda flats, path: flats.to_excel(path, index=False, startrow=3, startcol=1),
    "ods": lambda flats, path: flats.to_excel(path, index=False),
    "parquet": lambda flats, path: flats.astype({"location": "category", "bath": bool}).to_parquet(path),
    "sav": lambda flats, path: pyreadstat.write_sav(flats, path, variable_value_labels={"location": LABELS}),
    "dta": lambda flats, path: flats.astype({"area": "float32"}).to_stata(
        path, write_index=False, value_labels={"location": LABELS}, version=118
    ),
    "rds": lambda flats, path: rdata.write_rds(path, flats.assign(start=flats.start.astype("string[python]"))),
    "rda": lambda flats, path: rdata.write_rda(path, {"s": flats.assign(start=flats.start.astype("string[python]"))}),
    "txt": lambda flats, path: path.write_text(flats.to_string(index=False)),
}


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("seed", range(3))
def test_any_table_in_any_format_reads_back_equal(tmp_path, suffix, seed):
    WRITERS[suffix](table(seed), tmp_path / f"s.{suffix}")
    assert_reads_back(tmp_path, f"s.{suffix}", table(seed))


@pytest.mark.parametrize("suffix", ["csv", *WRITERS])
def test_any_damaged_file_draws_a_message_and_never_a_traceback(tmp_path, suffix):
    path, random = tmp_path / f"s.{suffix}", np.random.default_rng(5)
    WRITERS.get(suffix, lambda flats, path: flats.to_csv(path, index=False))(table(0), path)
    whole, study = path.read_bytes(), write_study(tmp_path, survey=SETTINGS | {"file": path.name})
    specimens = [b"", random.bytes(500), *(whole[:length] for length in random.integers(1, len(whole), 6))]
    for position in random.integers(0, len(whole), 20):
        specimens.append(whole[:position] + bytes([random.choice(list(b'",;\n\0\xffx9'))]) + whole[position + 1 :])
    refused = 0
    for specimen in specimens:
        path.write_bytes(specimen)
        try:
            Stages.from_files(study).sample_summary  # noqa: B018
        except GuidebuilderError:
            refused += 1
    assert refused >= 4


def test_labels_and_declared_missing_codes_are_used(tmp_path):
    flats = town().assign(bath=lambda f: 2 - f.bath, location=lambda f: f.location + 10)
    flats.loc[0, "year"], flats.loc[1, "bath"] = 9999, 9
    labels = {"bath": {1: "Ja", 2: "Nein", 9: "verweigert"}, "location": {11: "mittel", 12: "gut", 13: "schön"}}
    missing = {"year": [{"lo": 9990, "hi": 9999}], "bath": [9]}
    pyreadstat.write_sav(flats, tmp_path / "s.sav", variable_value_labels=labels, missing_ranges=missing)
    stages = stages_of(tmp_path, survey={"file": "s.sav"}, columns={"bath": {"blank": False}})
    assert stages.guide == stages_of(tmp_path, town()[2:]).guide


def test_a_label_that_contradicts_the_study_is_refused(tmp_path):
    labels = {"location": {1: "gut", 2: "mittel", 3: "schön"}}
    pyreadstat.write_sav(town(), tmp_path / "s.sav", variable_value_labels=labels)
    assert "belongs to another level" in refusal(tmp_path, survey={"file": "s.sav"})


def test_r_dates_times_factors_and_labels(tmp_path, request):
    """typed.rds is written by tests/reference/make_reference.R."""
    file = str(request.path.parent / "reference" / "typed.rds")
    survey = stages_of(tmp_path, survey={"file": file, "tenancy_start": "start", "last_change": "change"}).survey
    days = [(day - date(1970, 1, 1)).days for day in (date(2024, 2, 29), date(2026, 5, 1))]
    assert_array_equal(survey.numbers["start"], [*days, np.nan])
    assert_array_equal(survey.numbers["change"], [*days, np.nan])
    assert_array_equal(survey.numbers["bath"], [1, 0, np.nan])
    assert_array_equal(survey.numbers["balcony"], [1, 0, np.nan])
    assert_array_equal(survey.numbers["year"], [1950, 1990, np.nan])
    assert survey.texts["location"].to_pylist() == ["3", "2", None]


@needs_shared
def test_munich_from_r_gives_the_same_guide():
    study = SHARED / "munich-1999.toml"
    assert Stages.from_files(study, SHARED / "munich-1999.rda").guide == Stages.from_files(study).guide


def test_files_are_stacked_each_with_its_own_format_and_headers(tmp_path):
    flats = town()
    flats[:100].to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    flats[100:].rename(columns={"area": "Fläche (m²)"}).to_excel(tmp_path / "b.xlsx", index=False)
    columns = {"area": {"header": ["area", "Fläche (m²)"]}, "who": {"per_file": ["tenant", "landlord"]}}
    stacked = {"survey": {"file": ["a.csv", "b.xlsx"]}, "columns": columns}
    assert stages_of(tmp_path, **stacked).guide == stages_of(tmp_path, flats).guide
    sample = stages_of(tmp_path, **stacked, weights={"strata": {"who": {"tenant": 1, "landlord": 1}}}).sample
    assert sample.flats.weights[sample.rows < 100] == pytest.approx(1.5)


def test_every_bad_cell_is_named_in_one_message(tmp_path, run):
    flats = edited(town(), area={14: "k.A.", 88: "abc", 5: -3}, bath={7: 2}, location={9: 4}, year={11: 198})
    result = run("check", write_study(tmp_path, flats))
    assert (result.status, result.out) == (2, "")
    for place in ('"area", rows 14 and 88', '"area", row 5', '"bath", row 7', '"location", row 9', '"year", row 11'):
        assert f"survey.csv, column {place}:" in result.err
    assert "survey.missing" in result.err


def test_thousands_or_decimals_is_refused_until_the_study_decides(tmp_path):
    flats = town().assign(rent=lambda f: (f.rent * f.area).round().map("{:,.0f}".format).str.replace(",", "."))
    monthly = {"rent_per_m2": None, "rent": "rent"}
    assert 'columns.rent.decimal = ","' in refusal(tmp_path, flats, survey=monthly)
    read = stages_of(tmp_path, survey=monthly, columns={"rent": {"decimal": ","}}).survey.numbers["rent"]
    assert_array_equal(read, (town().rent * town().area).round())


def test_a_workbook_number_is_never_in_doubt_but_text_beside_it_is(tmp_path):
    flats = town().assign(rent=lambda f: f.rent + 0.001)
    flats.to_excel(tmp_path / "s.xlsx", index=False)
    assert not stages_of(tmp_path, survey={"file": "s.xlsx"}).survey.problems
    edited(flats, rent={5: "9.123"}).to_excel(tmp_path / "s.xlsx", index=False)
    assert "row 5" in refusal(tmp_path, survey={"file": "s.xlsx"})


@pytest.mark.parametrize(
    ("flats", "sections", "message"),
    [
        (edited(town(), area={9: "65,5"}), {}, 'row 9: "65,5" does not fit the column\'s decimal point'),
        (edited(town(), area={9: "650 €"}), {}, "is in €, not in m²"),
        (town().assign(start="01/05/2024"), {"survey": {"tenancy_start": "start"}}, "date_order"),
        (town().assign(start="25-11-28"), {"survey": {"tenancy_start": "start"}}, "which part is the year"),
        (town().assign(start="52024"), {"survey": {"tenancy_start": "start"}}, "is not a date"),
        (edited(town(), year={9: -99}), {}, 'row 9: "-99" stands for no answer'),
        (town().assign(start="31.02.2024"), {"survey": {"tenancy_start": "start"}}, "is not a date"),
        (town().assign(bath=lambda f: np.where(f.bath, "x", "")), {}, "columns.bath.blank = false"),
        (town().rename(columns={"year": "yaer"}), {}, 'has no column "year". Did you mean "yaer"?'),
        (town(), {"exclude": [{"when": "aera > 9", "reason": "Villen"}]}, '"aera", which exclude[1].when uses'),
        (pd.concat([town(), town().area], axis=1), {}, 'columns 1 and 7 are all "area"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_could_be_misread_is_refused(tmp_path, flats, sections, message):
    assert message in refusal(tmp_path, flats, **sections)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda line: line.replace(",", ",,", 1), "row 9 does not have"),
        (lambda line: line.partition(",")[2], "row 9 does not have"),
        (lambda line: line + '"', "row 9 has a quotation mark"),
    ],
)
def test_a_row_whose_cells_have_slipped_is_refused(tmp_path, damage, message):
    lines = town().assign(remark="").to_csv(index=False).splitlines()
    lines[8] = damage(lines[8])
    (tmp_path / "survey.csv").write_text("\n".join(lines))
    assert message in refusal(tmp_path)


def test_row_numbers_count_titles_and_empty_rows(tmp_path):
    lines = edited(town(), area={4: "abc"}).to_csv(index=False).splitlines()
    (tmp_path / "survey.csv").write_text("\n".join(["Titel", "", *lines[:2], "", ",,,,,", "  ", *lines[2:]]))
    assert 'column "area", row 9:' in refusal(tmp_path)


def test_limits(tmp_path, monkeypatch):
    assert "limit of 2,000 columns" in refusal(tmp_path, town(9).join(pd.DataFrame(np.ones((9, 2000), int))))
    monkeypatch.setattr(cells, "MAX_ROWS", 300)
    assert stages_of(tmp_path, town(300)).sample_summary.n_read == 300
    assert "limit of 300 rows" in refusal(tmp_path, town(301))
    for module in (workbook, datasets):
        monkeypatch.setattr(module, "MAX_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "s.xlsx", "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("sheet.xml", bytes(2 * 10**6))
    (tmp_path / "s.rds").write_bytes(gzip.compress(bytes(2 * 10**6)))
    for file in ("s.xlsx", "s.rds"):
        assert "unpacks to more than" in refusal(tmp_path, survey={"file": file})


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"bath": {0: "mit Bad", 1: "ohne Bad"}}, "columns.bath.yes"),
        ({"year": {1950: "keine Angabe"}}, "stands for no answer"),
    ],
)
def test_a_value_label_that_casts_doubt_on_its_code_is_refused(tmp_path, labels, message):
    pyreadstat.write_sav(town(600), tmp_path / "s.sav", variable_value_labels=labels)
    assert message in refusal(tmp_path, survey={"file": "s.sav"})


def test_a_formula_without_a_saved_result_is_not_an_empty_cell(tmp_path):
    edited(town(), area={5: "=2*40"}).to_excel(tmp_path / "s.xlsx", index=False, engine="openpyxl")
    assert "cell A5 has a formula" in refusal(tmp_path, survey={"file": "s.xlsx"})


def with_a_formula(path, formula, result=0, mode="auto", calculation=None):
    """The bath of row 5 as XlsxWriter stores a formula. `calculation` is how another program describes its own."""
    with xlsxwriter.Workbook(path) as book:
        book.set_calc_mode(mode)
        sheet = book.add_worksheet()
        for row, values in enumerate([town().columns, *town().to_numpy()]):
            sheet.write_row(row, 0, values)
        sheet.write_formula("D5", formula, value=result)
    with zipfile.ZipFile(path) as package:
        parts = {name: package.read(name) for name in package.namelist()}
    with zipfile.ZipFile(path, "w") as package:
        for name, xml in parts.items():
            package.writestr(name, re.sub(rb"<calcPr.*?>", calculation or rb"\g<0>", xml))
    return {"file": path.name}


@pytest.mark.parametrize(("formula", "mode"), [("=2-1", "auto"), ("=2-1", "manual"), ("{=SUM(2-1)}", "auto")])
def test_a_zero_that_stands_in_for_a_result_is_refused(tmp_path, formula, mode):
    assert "cell D5 has a formula" in refusal(tmp_path, survey=with_a_formula(tmp_path / "s.xlsx", formula, mode=mode))


@pytest.mark.parametrize(
    ("result", "calculation"),
    [
        (0, b'<calcPr calcId="191029"/>'),  # Excel
        (0, b'<calcPr iterateCount="100" refMode="A1" iterate="false" iterateDelta="0.001"/>'),  # LibreOffice
        (1, None),
    ],
)
def test_a_calculated_result_counts(tmp_path, result, calculation):
    survey = with_a_formula(tmp_path / "s.xlsx", f"={result + 1}-1", result, calculation=calculation)
    assert stages_of(tmp_path, survey=survey).survey.numbers["bath"][3] == result


def test_an_ods_formula_without_a_result_is_refused(tmp_path):
    book, sheet, row = OpenDocumentSpreadsheet(), odf.table.Table(name="s"), odf.table.TableRow()
    row.addElement(odf.table.TableCell(formula="of:=2*40"))
    sheet.addElement(row)
    book.spreadsheet.addElement(sheet)
    book.save(tmp_path / "s.ods")
    assert "has a formula" in refusal(tmp_path, survey={"file": "s.ods"})


def test_no_sheet_is_dropped_in_silence_and_sheets_can_be_stacked(tmp_path):
    with pd.ExcelWriter(tmp_path / "s.xlsx") as book:
        town()[:200].to_excel(book, sheet_name="Mieter", index=False)
        town()[200:].drop(columns="bath").to_excel(book, sheet_name="Vermieter", index=False)
    assert 'sheet "Mieter" or "Vermieter"' in refusal(tmp_path, survey={"file": "s.xlsx"})
    both = {"file": ["s.xlsx", "s.xlsx"], "sheet": ["Mieter", "Vermieter"]}
    summary = stages_of(tmp_path, survey=both, columns={"bath": {"optional": True}}).sample_summary
    assert (summary.n_read, summary.n_used) == (300, 200)


def test_row_names_from_r_have_no_header(tmp_path):
    flats = town().set_axis([str(row) for row in range(1, 301)])
    flats.to_csv(tmp_path / "s.txt", sep=" ", index_label=False, quoting=2)
    assert stages_of(tmp_path, survey={"file": "s.txt"}).guide == stages_of(tmp_path, town()).guide
