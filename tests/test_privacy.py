"""What may not reach the archive or the public files."""

import csv
import io
import json
import re
import zipfile

import numpy as np
import openpyxl
import pytest
from pypdf import PdfReader
from support import refusal, stages_of, town, write_study

import guidebuilder
from guidebuilder.report.companions import companions
from guidebuilder.report.documents import documents
from guidebuilder.sample.dropped import classed
from guidebuilder.sample.summary import SampleSummary


def marked_flats():
    """One flat is the largest and the dearest, and three others are excluded together."""
    flats = town(400).assign(
        id=lambda f: "SECRET-" + f.index.astype(str),
        owner=lambda f: "secret owner " + (f.index % 40).astype(str),
        remark="secret remark",
        use=["=cmd()"] * 3 + ["home"] * 374 + ["firm"] * 23,
    )
    flats.loc[:2, "rent"] = 13.57
    flats.loc[50, ["area", "rent"]] = 141.37, 19.73
    flats.loc[1, "id"] = "=SECRET()"
    return flats


SETTINGS = {
    "survey": {"id": "id", "landlord": "owner"},
    "exclude": [{"when": 'use == "=cmd()"', "reason": "=1+2"}, {"when": 'use == "firm"', "reason": "firm"}],
    "decisions": [{"ids": "SECRET-7", "action": "exclude", "reason": "@geprüft"}],
    "benchmark": {"folds": 3},
}


def as_text(name, content):
    if name.endswith(".pdf"):
        return " ".join(page.extract_text() for page in PdfReader(io.BytesIO(content)).pages)
    if name.endswith(".xlsx"):
        return str([list(sheet.values) for sheet in openpyxl.load_workbook(io.BytesIO(content))])
    return content.decode()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    return guidebuilder.build(write_study(folder, marked_flats(), **SETTINGS), folder / "out", jobs=1)


@pytest.fixture(scope="module")
def archived(built):
    with zipfile.ZipFile(built.archive) as archive:
        return {name: as_text(name, archive.read(name)) for name in archive.namelist()}


@pytest.fixture(scope="module", params=["additive", "table"])
def public(request, built, archived, tmp_path_factory):
    """The text of each public file. That of the table method's documents is taken before they are set."""
    if request.param == "additive":
        return {path.name: archived[path.name] for path in (built.folder / "public").iterdir()}
    stages = stages_of(tmp_path_factory.mktemp("table"), marked_flats(), **SETTINGS, model={"form": "table"})
    guide, results = stages.guide, stages.results()
    files = {"guide.json": guide.to_json(), "results.json": results.to_json()} | companions(guide, stages.voice)
    pages = documents(stages.study, stages.voice, guide, results, {"guide.json": "0", "MANIFEST.sha256": "0"}, False)
    return {name: as_text(name, content) for name, content in files.items()} | {n: d.html for n, d in pages.items()}


def rows(content, delimiter=";"):
    return list(csv.DictReader(io.StringIO(content.removeprefix("\ufeff")), delimiter=delimiter))


def test_identifiers_and_unused_columns_stay_out_of_the_archive(built, archived):
    for name, text in archived.items():
        assert "secret" not in text.lower(), name
        assert "remark" not in text, name
    survey = rows(archived["survey.csv"], ",")
    back = rows(built.archive.with_name("pseudonyms.csv").read_text(encoding="utf-8"))
    assert len(survey) == len(back) == 400
    assert (back[45]["Kennung"], back[45]["Vermieter"]) == ("SECRET-45", "secret owner 5")
    assert survey[45]["owner"] == survey[5]["owner"] == back[45]["Vermieter im Archiv"]


def test_listings_name_each_excluded_row_and_hold_no_formula(built, archived):
    listed = rows(built.archive.with_name("exclusions.csv").read_text(encoding="utf-8"))
    assert [(row["Zeile"], row["Kennung"], row["Grund"]) for row in listed] == [
        ("2", "SECRET-0", "'=1+2"),
        ("3", "'=SECRET()", "'=1+2"),
        ("4", "SECRET-2", "'=1+2"),
        ("9", "SECRET-7", "'@geprüft"),
        *((str(row + 2), f"SECRET-{row}", "firm") for row in range(377, 400)),
    ]
    assert rows(archived["survey.csv"], ",")[1]["use"] == "'=cmd()"


def test_no_public_file_gives_a_single_flat_away(public):
    for name, text in public.items():
        assert not re.search(r"(?<!\d)(141[.,]37|19[.,]73|13[.,]57)(?!\d)", text), name


def test_every_public_count_and_mean_rests_on_five_flats(public):
    counts = []

    def collect(record):
        counts.extend(
            value for key, value in record.items() if re.search("count$|cases|flats|flagged|refused|responses", key)
        )
        counts.extend(count for row in record.get("counts") or () for count in row)
        counts.extend(count for key in ("unanswered", "imputed", "blanks") for count in record.get(key, {}).values())
        assert record.get("count", 5) is not None or not (record.get("mean_rent") or record.get("rents"))
        return record

    for name in ("results.json", "guide.json"):
        json.loads(public[name], object_hook=collect)
    assert None in counts
    assert min(count for count in counts if isinstance(count, int) and count) >= 5


def test_dropped_rents_are_counted_by_class(public):
    sample = SampleSummary(**json.loads(public["results.json"])["sample"])
    rents = marked_flats().query("use == 'firm'").rent
    edges = iter([*sample.rent_edges, 99])
    lower = 0
    for part in sample.excluded[3].rents:
        *_, upper = (next(edges) for _ in range(part.classes))
        assert part.count == ((lower <= rents) & (rents < upper)).sum()
        lower = upper
    assert (lower, sample.excluded[2].rents) == (99, ())


def test_joined_classes_lose_no_rent_and_show_none_under_five():
    random = np.random.default_rng(0)
    for size in random.integers(5, 40, 200):
        parts = classed(random.normal(random.uniform(5, 12), 2, size), (6.0, 8.0, 9.0, 11.0))
        assert (sum(part.count for part in parts), sum(part.classes for part in parts)) == (size, 5)
        assert not {part.count for part in parts} & {1, 2, 3, 4}


def test_the_rent_in_a_cell_that_is_not_printed_does_not_follow_from_exact_means(tmp_path):
    flats = town(600).assign(bath=lambda f: f.bath * (f.location != 3))
    flats.loc[0, ["location", "bath", "rent"]] = 3, 1, 12.34
    settings = {"model": {"form": "table"}, "tables": {"cells": ["location", "bath"]}}
    stages = stages_of(tmp_path, flats, **settings)
    parts = stages.table_summary.calibration
    assert sum(part.count for part in parts) == 599
    assert flats.rent.sum() - sum(part.count * part.observed for part in parts) != pytest.approx(12.34, abs=0.005)
    figures = [*(part.observed for part in parts), *(x for g in stages.bias for x in (g.bias, g.lower, g.upper))]
    assert all(figure == round(figure, 2) for figure in figures)


def test_the_deviation_of_a_rare_level_does_not_follow_from_the_others(tmp_path):
    flats = town().assign(location=[3] + [2] * 99 + [1] * 200)
    stages = stages_of(tmp_path, flats, selection={"criterion": "aic"})
    assert [group.count for group in stages.bias if group.feature == "location"] == [200, 100]


def test_restricted_files_are_the_owners_alone(built):
    for path in (built.archive.parent, *built.archive.parent.iterdir()):
        assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("header", "pattern", "kinds"),
    [
        ("kontakt", "haushalt{}@example.org", 3),
        ("ort", "Musterstraße {}a", 20),
        ("Nachname", "wort{}", 4),
        ("Vermieter", "wort{}", 20),
        ("Name_des_Mieters", "wort{}", 20),
        ("v17", "wort{}", 300),
    ],
)
def test_a_study_that_would_archive_personal_data_is_refused(tmp_path, header, pattern, kinds):
    flats = town().assign(**{header: [pattern.format(row % kinds) for row in range(300)]})
    message = refusal(tmp_path, flats, exclude=[{"when": f"missing({header})", "reason": "Regel"}])
    assert "no names or addresses" in message
    assert pattern.format(1) not in message
