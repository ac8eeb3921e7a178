"""Ways to make a PDF show another figure than its text claims, each of which must be found."""

import io
import re

import pytest
from pypdf import PdfWriter
from pypdf.annotations import FreeText
from pypdf.generic import ContentStream, DecodedStreamObject, DictionaryObject, NameObject, RectangleObject
from specimens import page

from guidebuilder.audit.pages import page_findings
from guidebuilder.report.document import Document
from guidebuilder.report.fonts import with_stand_ins

ROWS = "".join(f"<tr><th>Zeile {row}</th><td>{row + 10},41</td><td>{row},80</td></tr>" for row in range(60))
TABLE = f"<table><thead><tr><th>Fläche</th><th>Alt</th><th>Neu</th></tr></thead>{ROWS}</table>"


@pytest.fixture(scope="module")
def document():
    return page(TABLE)


@pytest.fixture(scope="module")
def pdf(document):
    return document.pdf()


def rewritten(pdf, edit):
    """`edit` gets the writer, the first page's drawing, and its pieces of text, of which the sixth is 10,41."""
    writer, stream = PdfWriter(clone_from=io.BytesIO(pdf)), DecodedStreamObject()
    drawing = writer.pages[0].get_contents().get_data().decode()
    stream.set_data((edit(writer, drawing, re.findall(r"(?s)BT\n.*?ET\n", drawing)) or drawing).encode())
    writer.pages[0].replace_contents(ContentStream(stream, writer))
    writer.write(out := io.BytesIO())
    return out.getvalue()


def place(piece):
    return re.search(r"([\d.]+) ([\d.]+) Tm", piece)


def glyphs(piece):
    return re.findall(r"<(\w{4})>", piece)


def other_glyph(_, drawing, pieces):
    digits = glyphs(pieces[5])
    return drawing.replace(pieces[5], pieces[5].replace(digits[3], digits[1]))


def lying_font(writer, drawing, pieces):
    digits, font = glyphs(pieces[5]), re.search(r"(/\w+) [\d.]+ Tf", pieces[5])[1]
    claims = writer.pages[0]["/Resources"]["/Font"][font]
    stream = DecodedStreamObject()
    stream.set_data(
        claims["/ToUnicode"].get_data().replace(f"<{digits[1]}> <0030>".encode(), f"<{digits[1]}> <0034>".encode())
    )
    claims[NameObject("/ToUnicode")] = writer._add_object(stream)
    return other_glyph(writer, drawing, pieces)


def lying_text(writer, drawing, pieces):
    piece = other_glyph(writer, pieces[5], pieces)
    return drawing.replace(pieces[5], f"/Span <</ActualText (10,41)>> BDC\n{piece}EMC\n")


def covered(share, colour="1 1 1"):
    def edit(_, drawing, pieces):
        x, y = map(float, place(pieces[5]).groups())
        return drawing.replace(pieces[5], f"{pieces[5]}q {colour} rg {x} {y - 10} {share * 30} 12 re f Q\n")

    return edit


def wrapped(before):
    return lambda _, drawing, pieces: drawing.replace(pieces[5], f"q {before}\n{pieces[5]}Q\n")


def clipped(_, drawing, pieces):
    x, y = map(float, place(pieces[5]).groups())
    return wrapped(f"{x + 6.5} {y - 12} 40 16 re W n")(_, drawing, pieces)


def swapped(first, second):
    def edit(_, drawing, pieces):
        a, b = pieces[first], pieces[second]
        return drawing.replace(a, a.replace(place(a)[0], place(b)[0])).replace(b, b.replace(place(b)[0], place(a)[0]))

    return edit


def added(mark):
    def edit(_, drawing, pieces):
        moved = pieces[5].replace(place(pieces[5])[1], str(float(place(pieces[5])[1]) - 32))
        return drawing.replace(pieces[5], f"/{mark} BMC\n{moved}EMC\n{pieces[5]}")

    return edit


def lying_letters(writer, *_):
    for font in writer.pages[0]["/Resources"]["/Font"].values():
        claims, stream = font.get_object()["/ToUnicode"].get_data(), DecodedStreamObject()
        stream.set_data(
            claims.replace(b"> <005a>", b"> <x>").replace(b"> <0041>", b"> <005a>").replace(b"<x>", b"<0041>")
        )
        font.get_object()[NameObject("/ToUnicode")] = writer._add_object(stream)


def respaced(_, drawing, pieces):
    """Prints 10,14 with the glyphs in their old order."""
    one, zero, comma, four, last = glyphs(pieces[5])
    shown = f"[<{one}{zero}{comma}>-560<{four}>1120<{last}>] TJ"
    return drawing.replace(pieces[5], re.sub(r"\[.*\] TJ", shown, pieces[5]))


def field_over_the_text(signed):
    def edit(writer, *_):
        look = DecodedStreamObject()
        look.set_data(b"1 g 0 0 99 99 re f")
        widget = {
            "/Subtype": NameObject("/Widget"),
            "/FT": NameObject("/Sig"),
            "/Rect": RectangleObject((60, 500, 540, 700)),
        }
        widget["/AP"] = DictionaryObject({NameObject("/N"): writer._add_object(look)})
        widget |= {"/V": DictionaryObject()} if signed else {}
        writer.add_annotation(0, DictionaryObject({NameObject(key): value for key, value in widget.items()}))

    return edit


def figure_in_empty_space(_, drawing, pieces):
    return drawing + f"q 1 0 0 1 0 1000 cm /Figure BMC\n{pieces[5]}EMC Q\n"


def note(writer, *_):
    writer.add_annotation(0, FreeText(text="Berichtigt: 12,41", rect=(50, 20, 200, 40)))


def script(writer, *_):
    writer.root_object[NameObject("/OpenAction")] = DictionaryObject({NameObject("/S"): NameObject("/JavaScript")})


@pytest.mark.parametrize(
    ("edit", "finding"),
    [
        (other_glyph, 'at "Zeile 0", "10,01" where the archive gives "10,41"'),
        (lying_font, "font that draws something else"),
        (lying_letters, "font that draws something else"),
        (respaced, "before the characters that it should follow"),
        (field_over_the_text(signed=False), "note, stamp or form field"),
        (field_over_the_text(signed=True), "hides or draws over"),
        (figure_in_empty_space, "(a figure)"),
        (lying_text, "other words than it prints"),
        (covered(1), "hides or draws over"),
        (covered(0.12), "hides or draws over"),
        (covered(0.2, "0 0 0"), "hides or draws over"),
        (wrapped("3 Tr"), "hides or draws over"),
        (wrapped("1 1 1 rg"), "hides or draws over"),
        (clipped, "hides or draws over"),
        (swapped(5, 6), "outside its place"),
        (swapped(5, 8), "outside its place"),
        (added("Artifact"), "where the archive gives"),
        (added("Figure"), "hides or draws over"),
        (wrapped("% a comment"), "no part of the document"),
        (wrapped("BI /W 1 /H 1 /BPC 8 /CS /G ID 0 EI"), "no part of the document"),
        (note, "note, stamp or form field"),
        (script, "scripts"),
        (lambda writer, *_: writer.remove_page(1), "margins"),
    ],
)
def test_a_forged_page(document, pdf, edit, finding):
    assert finding in " ".join(page_findings(rewritten(pdf, edit), document.html))


def test_other_line_and_page_breaks_and_another_version_are_no_finding(document, pdf):
    assert list(page_findings(rewritten(pdf, lambda *_: None), document.html)) == []
    text = "<p>Die Erhebungsgrundgesamtheit und die Mietspiegelverordnung, 9,41&nbsp;€/m² im Mittel. </p>" * 3
    html = document.html.replace("</header>", f"</header>{text}<p><span class='version'>0.1.0</span></p>")
    style = "<style>html { font-size: 13pt } p { width: 40mm; hyphens: auto } td { padding: 3mm }</style></head>"
    other = Document(html.replace("</head>", style).replace("0.1.0", "2.0rc1")).pdf()
    assert list(page_findings(other, html)) == []
    assert "where the archive gives" in next(page_findings(other, html.replace("9,41", "9,14")))
    assert "ends before" in next(page_findings(other, html.replace("</body>", "<p>Mehr</p></body>")))


def test_text_may_be_written_as_literal_strings(document, pdf):
    def literal(_, drawing, pieces):
        escaped = re.sub(r"<(\w+)>", lambda hit: "(\\{:03o}\\{:03o})".format(*bytes.fromhex(hit[1])), pieces[5])
        assert "<" not in escaped
        return drawing.replace(pieces[5], escaped)

    assert list(page_findings(rewritten(pdf, literal), document.html)) == []


def test_every_character_that_may_be_printed_reads_back(document):
    characters = with_stand_ins("".join(map(chr, range(0xA0, 0x2800))))
    words = " ".join(character for character in characters if character != "?")
    html = document.html.replace(TABLE, f"<p>{words}</p><p><b>{words[:900]}</b> <i>{words[:900]}</i></p>")
    assert list(page_findings(Document(html).pdf(), html)) == []
