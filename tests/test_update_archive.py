"""An update's folder and archive: what it takes over, and what `verify` finds in forged ones."""

import io
import json
import re
import shutil
from datetime import date
from pathlib import Path

import pytest
from PIL import Image
from programs import verapdf_faults
from support import stages_of, town, write_study
from test_typed_guides import example
from updates import adjusted, index, later, texts, write

import guidebuilder
from guidebuilder import GuidebuilderError
from guidebuilder.audit.update import check_update, expected_of_update
from guidebuilder.office.voice import Voice
from guidebuilder.pipeline.adjustment import Adjustment
from guidebuilder.pipeline.inheritance import Predecessor
from guidebuilder.report.document import to_pdfs
from guidebuilder.seal import archive
from guidebuilder.seal.inspection import inspect_signatures
from guidebuilder.seal.signatures import sign_pdf
from guidebuilder.survey.freeze import freeze


@pytest.fixture(scope="module")
def updated(signed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("updated")
    (folder / "texte.md").write_text("# Vorwort\n\nEin <b>Stellplatz</b> kostet 30 € extra.\n\n# Modell\n\nWie bisher.")
    settings = write(folder, index=index(), publication={"texts": "texte.md", "valid_from": date(2028, 9, 1)})
    return guidebuilder.update(
        signed.built.folder / "public" / "guide.json", settings, folder / "out", signed.key, jobs=1
    )


def test_a_second_update_in_a_row_is_refused(updated, run, tmp_path):
    settings = write(tmp_path, index=index("2028-05", "2029-05"))
    refused = run("update", updated.folder / "public" / "guide.json", settings, "--out", tmp_path / "out")
    assert (refused.status, "as of 2030-05-01 at the latest" in refused.err) == (2, True)
    assert not (tmp_path / "out").exists()
    typed = shutil.copytree(example("euroheim").parent, tmp_path / "typed") / "guide.toml"
    typed.write_text(typed.read_text("utf-8") + '\n[update]\nsurvey_date = "1.9.2023"\nmethod = "index"\n', "utf-8")
    with pytest.raises(GuidebuilderError, match="already an update of the survey as of 2023-09-01"):
        adjusted(tmp_path, typed)


def test_an_update_never_replaces_the_guide_that_it_adjusts(signed, tmp_path):
    folder = shutil.copytree(signed.built.folder, tmp_path / "build")
    for named in ("public/guide.json", "restricted/archive.zip"):
        with pytest.raises(GuidebuilderError, match="Name another folder"):
            guidebuilder.update(folder / named, write(tmp_path, index=index()), folder, replace=True)


def test_the_folder_is_that_of_a_build_and_passes(updated, signed, run):
    names = [sorted(path.name for path in (one.folder / "public").iterdir()) for one in (updated, signed.built)]
    assert names[0] == names[1]
    assert updated.guide.valid_from == date(2028, 9, 1)
    assert ["model" in updated.notices[0], "30 €" in updated.notices[1]] == [True, True]
    chain = run("verify", updated.archive, "--trust", signed.certificate, "--previous", signed.built.archive, "--quick")
    assert (chain.status, "origin        passed" in chain.out) == (0, True)
    assert (signed.built.guide.digest in chain.out, "126.0 for 2028-05" in chain.out) == (True, True)
    assert run("verify", signed.built.archive, "--previous", updated.archive).status == 2


def test_a_typed_in_guide_is_updated_unsigned_and_signed_later(updated, by_sample, signed, run, tmp_path):
    settings, out = write(tmp_path, index=index("2025-09", "2027-09")), tmp_path / "out"
    done = json.loads(run("update", example("spannenberg"), settings, "--out", out, "--jobs", 1, "--json").out)
    assert (done["factor"], done["signed"], done["synthetic"]) == (1.05, False, True)
    assert not inspect_signatures((out / "public" / "guide.pdf").read_bytes()).signatures
    guidebuilder.sign(out, signed.key)
    assert guidebuilder.verify(out / "restricted" / "archive.zip", signed.certificate)
    folders = out, updated.folder, by_sample.folder
    assert verapdf_faults(*(pdf for folder in folders for pdf in folder.glob("public/*.pdf"))) == ""


def failures(checks):
    return {check.name: " ".join(check.findings) for check in checks if check.status != "passed"}


def with_a_cent_more(content):
    data = json.loads(content)
    data["base"]["values"][0][0] = round(data["base"]["values"][0][0] + 0.01, 2)
    return json.dumps(data).encode()


@pytest.mark.parametrize(
    ("name", "edit", "found"),
    [
        ("update.toml", lambda content: content.replace(b"126.0", b"126.1"), {"update": "recomputed"}),
        ("guide.json", with_a_cent_more, {"update": "Wohnfläche"}),
        ("previous-guide.json", with_a_cent_more, {"update": "Wohnfläche", "previous": "names as its predecessor"}),
    ],
)
def test_a_forgery_draws_its_finding(updated, name, edit, found):
    members = archive.unpack(updated.archive)
    failed = failures(check_update(members | {name: edit(members[name])}, None))
    assert failed.keys() == found.keys()
    assert all(found[check] in failed[check] for check in found)


def test_a_resealed_update_of_a_swapped_guide_fails_against_the_real_archive(updated, signed, tmp_path):
    """The forger holds the key, and makes guide, manifest, companions and PDFs fit."""
    members = archive.unpack(updated.archive)
    members["previous-guide.json"] = with_a_cent_more(members["previous-guide.json"])
    members["guide.json"] = Adjustment.from_frozen(members).guide.content
    members |= expected_of_update(members).companions
    members[archive.MANIFEST] = archive.manifest(members)
    pdfs = to_pdfs(expected_of_update(members).documents(True), 1)
    forged, earlier = tmp_path / "forged.zip", tmp_path / "earlier.zip"
    forged.write_bytes(archive.pack(members | {name: sign_pdf(pdf, signed.key) for name, pdf in pdfs.items()}))
    earlier.write_bytes(archive.pack({"guide.json": signed.built.guide.content}))
    failed = failures(guidebuilder.verify(forged, signed.certificate, previous=earlier, quick=True, jobs=1).checks)
    assert failed.keys() == {"previous", "origin"}
    assert "archive named with --previous" in failed["previous"]
    assert "MANIFEST.sha256 is missing" in failed["origin"]


@pytest.fixture(scope="module")
def by_sample(signed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sampled")
    flats = later(300, 8, 1.06).assign(id=lambda flats: [f"KENNUNG-{number}" for number in flats.index])
    flats.loc[:5, "bath"] = None
    write_study(folder, flats, guide={"reference_date": "2028-05-01"}, survey={"id": "id"})
    settings, previous = write(folder, sample={"study": "study.toml"}), signed.built.folder / "public" / "guide.json"
    return guidebuilder.update(previous, settings, folder / "out", signed.key, jobs=1)


def test_a_sample_update_keeps_its_rows_restricted_and_is_recomputed(by_sample, signed):
    assert guidebuilder.verify(by_sample.archive, signed.certificate, jobs=1)
    members = archive.unpack(by_sample.archive)
    assert not any(b"KENNUNG" in content for content in members.values())
    assert b"KENNUNG-3" in (by_sample.folder / "restricted" / "exclusions.csv").read_bytes()
    assert min(map(int, re.findall(rb'"count": ([1-9]\d*)', members["results.json"]))) >= 5
    rent = f",{later(300, 8, 1.06).rent[20]:g}".encode()
    members["survey.csv"] = members["survey.csv"].replace(rent, b",12.34").replace(rent.replace(b",", b'"'), b'"12.34')
    assert failures(check_update(members, None)).keys() == {"update"}


@pytest.fixture
def build_with_files(signed, tmp_path):
    """The folder of a build with the office's own files, and with only so much in it as an update reads."""
    Image.new("RGB", (60, 20), "teal").save(tmp_path / "logo.png")
    (tmp_path / "lagen.csv").write_text("Straße;Lage\nAhornweg;gut\nBirkenweg;mittel\n", "utf-8")
    places = {"Vorwort": "Ausgabe 2026.", "Auskunft": "Im Rathaus.", "Wohnungsarten": "Keine Villen."}
    (tmp_path / "texte.md").write_text("".join(f"# {head}\n\n{text}\n\n" for head, text in places.items()), "utf-8")
    publication = {"texts": "texte.md", "logo": "logo.png", "directory": {"file": "lagen.csv"}, "colour": "#7a1f3d"}
    publication |= {"publisher": "Amt für Statistik", "recognition": {"authority": "Ratsbeschluss von 2026"}}
    stages = stages_of(tmp_path, town(), publication=publication)
    settings, members = stages.voice.frozen()
    members |= freeze(stages.study.model_copy(update={"publication": settings}), stages.survey)
    members |= {"guide.json": stages.guide.content} | dict.fromkeys(archive.PDFS, b"")
    members["results.json"] = signed.built.results.to_json()  # of the same town
    packed = archive.pack(members | {archive.MANIFEST: archive.manifest(members)})
    for name, content in (("public/guide.json", stages.guide.content), ("restricted/archive.zip", packed)):
        (path := tmp_path / "build" / name).parent.mkdir(parents=True)
        path.write_bytes(content)
    return tmp_path / "build"


@pytest.mark.parametrize("named", ["public/guide.json", "restricted/archive.zip"])
def test_the_offices_lasting_files_are_taken_over_and_nothing_of_the_old_edition(build_with_files, tmp_path, named):
    (tmp_path / "neu.md").write_text("# Auskunft\n\nIm Bürgerbüro.", "utf-8")
    adjustment = adjusted(tmp_path, build_with_files / named, publication={"texts": "neu.md"})
    printed, voice = texts(adjustment).guide, adjustment.voice
    assert [words for words in ("Keine Villen.", "Ahornweg gut", "Im Bürgerbüro.") if words not in printed] == []
    assert [words for words in ("Ausgabe 2026.", "Im Rathaus.", "Ratsbeschluss") if words in printed] == []
    assert (voice.settings.publisher, voice.settings.colour) == ("Amt für Statistik", "#7a1f3d")
    assert Image.open(io.BytesIO(voice.logo)).getpixel((0, 0)) == (0, 128, 128)


def test_the_worked_example_stays_the_same_flat_unless_the_office_names_one(build_with_files, tmp_path):
    guide = build_with_files / "public" / "guide.json"
    members = archive.unpack(build_with_files / "restricted" / "archive.zip")
    flat = json.loads(members["results.json"])["tables"]["example"]
    assert adjusted(tmp_path, guide).settings.example == flat
    assert "47,5 m²" in texts(adjusted(tmp_path, guide, example=flat | {"area": 47.5})).guide
    with pytest.raises(GuidebuilderError, match=r"example: area .* outside the tables"):
        adjusted(tmp_path, guide, example=flat | {"area": 900})


def test_the_office_learns_what_is_taken_over_and_a_strange_archive_is_refused(build_with_files, tmp_path):
    guide, places = build_with_files / "public" / "guide.json", ("foreword", "advice")
    taken, left = Predecessor.load(guide).notices(Voice(), places)
    assert ("advice, the logo and the street directory" in taken, "texts for foreword" in left) == (True, True)
    (alone,) = Predecessor.load(Path(shutil.copy(guide, tmp_path))).notices(Voice(), places)
    assert "not taken over" in alone
    guide.write_bytes(with_a_cent_more(guide.read_bytes()))
    with pytest.raises(GuidebuilderError, match="is not the guide in"):
        Predecessor.load(guide)
    file = build_with_files / "restricted" / "archive.zip"
    file.write_bytes(archive.pack(archive.unpack(file) | {"texts.md": b"# advice\n\nAnderswo."}))
    with pytest.raises(GuidebuilderError, match="was changed"):
        Predecessor.load(file)
