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
from support import edited, refusal, town, write_study

import guidebuilder
from guidebuilder.sample.dropped import classed


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    flats = town().assign(
        id=lambda f: "SECRET-" + f.index.astype(str),
        owner=lambda f: "secret owner " + (f.index % 40).astype(str),
        remark="secret remark",
        use="home",
    )
    study = write_study(
        folder,
        edited(flats, id={3: "=SECRET()"}, use={3: "=cmd()", 4: "=cmd()"}),
        survey={"id": "id", "landlord": "owner"},
        exclude=[{"when": 'use == "=cmd()"', "reason": "=1+1"}],
        decisions=[{"ids": "SECRET-7", "action": "exclude", "reason": "@geprüft"}],
    )
    return guidebuilder.build(study, folder / "out")


def rows(content, delimiter=";"):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig")), delimiter=delimiter))


def test_identifiers_and_unused_columns_stay_out_of_the_archive(built):
    with zipfile.ZipFile(built.archive) as archive:
        for name in archive.namelist():
            content = archive.read(name)
            if name.endswith(".pdf"):
                content = "".join(page.extract_text() for page in PdfReader(io.BytesIO(content)).pages).encode()
            assert b"secret" not in content.lower(), name
            assert b"remark" not in content, name
        archived = rows(archive.read("survey.csv"), ",")
    back = rows(built.archive.with_name("pseudonyms.csv").read_bytes())
    assert len(archived) == len(back) == 300
    assert (back[45]["Kennung"], back[45]["Vermieter"]) == ("SECRET-45", "secret owner 5")
    assert archived[45]["owner"] == archived[5]["owner"] == back[45]["Vermieter im Archiv"]


def test_listings_name_each_excluded_row_and_hold_no_formula(built):
    listed = rows(built.archive.with_name("exclusions.csv").read_bytes())
    assert [(row["Zeile"], row["Kennung"], row["Grund"]) for row in listed] == [
        ("3", "'=SECRET()", "'=1+1"),
        ("4", "SECRET-2", "'=1+1"),
        ("9", "SECRET-7", "'@geprüft"),
    ]
    with zipfile.ZipFile(built.archive) as archive:
        assert rows(archive.read("survey.csv"), ",")[1]["use"] == "'=cmd()"


@pytest.fixture(scope="module", params=["additive", "table"])
def with_a_marked_flat(request, tmp_path_factory):
    """One flat is the largest and the dearest, and three others are excluded together."""
    folder = tmp_path_factory.mktemp("marked")
    flats = town(400).assign(use=lambda f: ["hostel"] * 3 + ["firm"] * 23 + ["home"] * 374)
    flats.loc[:2, "rent"] = 13.57
    flats.loc[50, ["area", "rent"]] = 141.37, 19.73
    rules = [{"when": f'use == "{use}"', "reason": use} for use in ("hostel", "firm")]
    study = write_study(folder, flats, exclude=rules, model={"form": request.param}, benchmark={"folds": 3})
    return guidebuilder.build(study, folder / "out"), flats


def test_no_public_file_gives_a_single_flat_away(with_a_marked_flat):
    for path in (with_a_marked_flat[0].folder / "public").iterdir():
        if path.suffix == ".pdf":
            text = " ".join(page.extract_text() for page in PdfReader(path).pages)
        elif path.suffix == ".xlsx":
            text = str([list(sheet.values) for sheet in openpyxl.load_workbook(path)])
        else:
            text = path.read_text(encoding="utf-8")
        assert not re.search(r"(?<!\d)(141[.,]37|19[.,]73|13[.,]57)(?!\d)", text), path.name


def test_every_public_count_and_mean_rests_on_five_flats(with_a_marked_flat):
    built, counts = with_a_marked_flat[0], []

    def collect(record):
        counts.extend(
            value for key, value in record.items() if re.search("count$|cases|flats|flagged|refused|responses", key)
        )
        counts.extend(count for row in record.get("counts") or () for count in row)
        counts.extend(count for key in ("unanswered", "imputed", "blanks") for count in record.get(key, {}).values())
        assert record.get("count", 5) is not None or not (record.get("mean_rent") or record.get("rents"))
        return record

    for name in ("results.json", "guide.json"):
        json.loads((built.folder / "public" / name).read_text(encoding="utf-8"), object_hook=collect)
    assert None in counts
    assert min(count for count in counts if isinstance(count, int) and count) >= 5


def test_dropped_rents_are_counted_by_class(with_a_marked_flat):
    built, flats = with_a_marked_flat
    sample, rents = built.results.sample, flats.rent[flats.use == "firm"]
    edges = iter([*sample.rent_edges, 99])
    lower = 0
    for part in sample.excluded[1].rents:
        *_, upper = (next(edges) for _ in range(part.classes))
        assert part.count == ((lower <= rents) & (rents < upper)).sum()
        lower = upper
    assert (lower, sample.excluded[0].rents) == (99, ())


def test_joined_classes_lose_no_rent_and_show_none_under_five():
    random = np.random.default_rng(0)
    for size in random.integers(5, 40, 200):
        parts = classed(random.normal(random.uniform(5, 12), 2, size), (6.0, 8.0, 9.0, 11.0))
        assert (sum(part.count for part in parts), sum(part.classes for part in parts)) == (size, 5)
        assert not {part.count for part in parts} & {1, 2, 3, 4}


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
    message = refusal(tmp_path, flats, exclude=[{"when": f"missing({header})", "reason": "x"}])
    assert "no names or addresses" in message
    assert pattern.format(1) not in message
