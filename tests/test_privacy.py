"""What may not reach the archive or the public files."""

import csv
import io
import json
import zipfile

import pytest
from pypdf import PdfReader
from support import edited, refusal, town, write_study

import guidebuilder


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


def test_no_public_count_is_under_five(built):
    counts = []

    def collect(record):
        counts.extend(record[key] for key in ("count", "cases", "flagged") if key in record)
        assert record.get("count", 5) is not None or record.get("mean_rent") is None
        return record

    json.loads((built.folder / "public" / "results.json").read_text(encoding="utf-8"), object_hook=collect)
    assert None in counts
    assert not set(counts) & {1, 2, 3, 4}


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
