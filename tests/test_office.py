"""The office's texts, logo, colour and directory."""

import io
from datetime import date

import pandas as pd
import pytest
from PIL import Image
from support import FEATURES, refusal, stages_of, town

from guidebuilder.errors import GuidebuilderError
from guidebuilder.office.directory import Directory
from guidebuilder.office.logo import read_logo
from guidebuilder.office.texts import read_texts, to_html
from guidebuilder.office.voice import Voice
from guidebuilder.report.fonts import require_printable
from guidebuilder.report.look import Look
from guidebuilder.study.publication import DirectorySettings, PublicationSettings

TEXTS = "# Vorwort\n\nGrüße für „alle“ – 5 €.\n\n## Dank\n\n# AUSREISSER:\nGeprüft.\n\n"
TEXTS += "# frame\n\n… <!-- noch\nausfüllen -->\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_texts_as_editors_save_them(encoding):
    texts = read_texts({"t.md": TEXTS.replace("\n", "\r\n").encode(encoding)})
    assert texts == {"foreword": "Grüße für „alle“ – 5 €.\n\n## Dank", "outliers": "Geprüft."}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Hallo\n# Vorwort\nx", "must begin with a heading"),
        ("# Vorwort\nx\n\n# Erhebunk\ny", 'line 4.*Did you mean "Erhebung"'),
        ("# Vorwort\nEins\n# foreword\nZwei", "already a text"),
        ("# Vorwort\n\n![Karte](karte.png)", "line 3: images"),
        ("# Vorwort\n" + "> " * 30 + "x", "nested"),
        ("# Vorwort\n" + "x" * 300_000, "300 kB"),
    ],
    ids=range(6),
)
def test_texts_that_would_be_lost_are_refused(text, message):
    with pytest.raises(GuidebuilderError, match=message):
        read_texts({"t.md": text.encode()})


def test_markdown_gives_no_markup_of_its_own_and_keeps_numbers():
    html = to_html('<img src="file:///x"> [Amt](https://amt.example) <https://b.example>\n\n15. Mai war Schluss.')
    assert ("<img" in html, "<a" in html) == (False, False)
    assert "Amt (https://amt.example) https://b.example" in html
    assert "<p>15. Mai war" in html


@pytest.mark.parametrize(
    ("typed", "html"),
    [
        ("Mieter*innen und *alle* Vermieter*innen", "Mieter*innen und <em>alle</em> Vermieter*innen"),
        ("Stichtag war der\n1. Mai 2026", "der<br />\n1. Mai 2026"),
        ("•\teins\n• zwei", '<span class="marker">•</span>zwei'),
        ("3. drei\n7. sieben", "7.</span>sieben"),
    ],
)
def test_texts_stay_as_typed(typed, html):
    assert html in to_html(typed)


def image(kind, size=(40, 20), **options):
    stream = io.BytesIO()
    Image.new("RGBA" if kind == "PNG" else "CMYK", size).save(stream, kind, **options)
    return stream.getvalue()


def test_only_a_logos_pixels_are_kept(monkeypatch):
    monkeypatch.setattr("PIL.ImageFile.LOAD_TRUNCATED_IMAGES", True)  # as once WeasyPrint is imported
    assert b"secret" not in read_logo("l.jpg", image("JPEG", comment=b"secret"))
    logo = Image.open(io.BytesIO(read_logo("l.png", image("PNG", (1800, 200)))))
    assert (logo.size, logo.getpixel((0, 0))) == ((900, 100), (255, 255, 255))
    for content in (b"<svg/>", image("PNG")[:50], image("TIFF")):
        with pytest.raises(GuidebuilderError, match="PNG or JPEG"):
            read_logo("l", content)


def test_a_light_colour_is_darkened_until_it_can_be_read():
    def printed(colour):
        return Look.of(Voice(PublicationSettings(colour=colour))).colour

    # On white, #696969 has a contrast of 5.49 and #686868 one of 5.57.
    assert [printed(colour) for colour in ("#686868", "#696969", "#AA0000")] == ["#686868", "#676767", "#aa0000"]
    assert printed("#ffff00").endswith("00")


def test_the_voice_is_the_same_once_frozen():
    files = {
        "t.md": TEXTS.encode(),
        "l.jpg": image("JPEG"),
        "s.csv": "Verzeichnis\n\nStraße;Nr.;Lage;intern\n=Ring;01;gut;a\nAm Tor;1-9, 12;;b\n".encode("cp1252"),
    }
    directory = {"file": "s.csv", "columns": ["straße", "Nr.", "Lage"]}
    voice = Voice.read(PublicationSettings(texts="t.md", logo="l.jpg", directory=directory), files.__getitem__)
    assert voice.directory == Directory(("Straße", "Nr.", "Lage"), (("=Ring", "01", "gut"), ("Am Tor", "1-9, 12", "")))
    settings, archived = voice.frozen()
    again = Voice.read(settings, archived.__getitem__, frozen=True)
    assert (again.texts, again.logo, again.directory) == (voice.texts, voice.logo, voice.directory)
    assert b"intern" not in archived["directory.csv"]


def test_a_directory_must_be_one(tmp_path):
    assert "names the survey" in refusal(tmp_path, town(), publication={"directory": {"file": "survey.csv"}})
    with pytest.raises(GuidebuilderError, match="2 to 5 columns"):
        Directory.read(DirectorySettings(file="s.csv"), (tmp_path / "survey.csv").read_bytes())
    with pytest.raises(GuidebuilderError, match=r"is empty.* for each street or zone\.$"):
        Directory.read(DirectorySettings(file="s.csv"), b"\n")
    with pytest.raises(GuidebuilderError, match="20,000"):
        Directory.read(DirectorySettings(file="s.csv"), b"a;b\n" + b"x;y\n" * 20_001)


def test_a_directory_that_a_spreadsheet_or_a_typing_error_has_spoilt(tmp_path):
    table = pd.DataFrame({"PLZ": [1067, 80331], "Nr.": ["1-5", "2"], "Lage": ["gut", "Schön"]})

    def read(table):
        table.to_excel(tmp_path / "s.xlsx", index=False)
        features = {"location": FEATURES["location"] | {"legal": "location"}}
        return stages_of(tmp_path, town(), features=features, publication={"directory": {"file": "s.xlsx"}}).voice

    assert read(table).directory.rows[0] == ("01067", "1-5", "gut")
    for spoilt, message in (
        ({"Nr.": [date(2026, 3, 1), "2"]}, "2026-03-01"),
        ({"Lage": ["gut", "sehr gut"]}, "sehr gut"),
    ):
        with pytest.raises(GuidebuilderError, match=message):
            read(table.assign(**spoilt))


def test_check_reads_the_offices_files(run, tmp_path):
    stages_of(tmp_path, town(), publication={"texts": "absent.md", "logo": "survey.csv"})
    result = run("check", tmp_path / "study.toml")
    assert (result.status, "absent.md" in result.err, "PNG or JPEG" in result.err) == (2, True, True)


@pytest.mark.parametrize("text", ["Haus 🏠", "漢", "שלום", "9,41\u202e"])
def test_text_that_the_fonts_cannot_print_is_refused(text):
    require_printable("Łódź ≥ ½ „Ελλάδα“ Київ ✓", "x")
    with pytest.raises(GuidebuilderError, match=r"cannot print U\+"):
        require_printable(text, "x")
