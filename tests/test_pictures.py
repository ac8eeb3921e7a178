"""A chart or logo that shows something else must be found, and one that only stands elsewhere must not."""

import io
from dataclasses import replace

import pytest
from PIL import Image
from pyhanko.pdf_utils.generic import StreamObject
from pyhanko.sign.fields import SigFieldSpec
from specimens import edited, nothing, page

from guidebuilder.audit.documents import Expected, check_documents
from guidebuilder.audit.pages import page_findings
from guidebuilder.audit.pages.pictures import picture_findings
from guidebuilder.report.document import Imprint
from guidebuilder.report.look import Look
from guidebuilder.report.notes import environment
from guidebuilder.seal.keys import SigningKey

CHART = b"""<svg xmlns="http://www.w3.org/2000/svg" width="468pt" height="144pt" viewBox="0 0 468 144">
<path d="M 0 0 H 468 V 144 H 0 z" fill="white"/>
<path d="M 40 120 L 200 60 L 440 30" fill="none" stroke="#174f7d" stroke-width="0.6"/>
<text x="10" y="60" font-size="7.5" font-family="guidebuilder text">9,31</text></svg>"""


def logo(colour):
    Image.new("RGB", (300, 100), colour).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


@pytest.fixture(scope="module")
def document():
    body = '<p>Davor</p><figure><img src="figure:rents" alt="Mieten"></figure><p>Danach</p>'
    return page(body, Imprint("Amt", {}, look=replace(Look(), logo=logo("navy"))), draw=lambda _: CHART)


def redrawn(document, old, new):
    assert old in CHART
    return replace(document, draw=lambda _: CHART.replace(old, new)).pdf()


@pytest.mark.parametrize(
    ("old", "new"),
    [(b"9,31", b"9,81"), (b"200 60", b"200 61"), (b"#174f7d", b"#9a2b12"), (b'0 0 468 144"', b'0 0 468 150"')],
)
def test_one_digit_one_point_a_colour_or_the_scale(document, old, new):
    assert list(picture_findings(redrawn(document, old, new), document)) == [
        'page 1 shows something else than the archive\'s chart "rents"'
    ]


def test_another_logo_and_what_is_drawn_or_signed_over_a_chart(document):
    assert "archive's logo" in next(picture_findings(replace(document, logo=logo("red")).pdf(), document))

    def add_line(writer):
        writer.add_stream_to_page(0, writer.add_object(StreamObject(stream_data=b"200 250 90 1 re f")))

    pdf = document.pdf()
    assert "chart" in next(picture_findings(edited(pdf, add_line), document))
    covered = edited(pdf, nothing, SigningKey.throwaway("Amt"), SigFieldSpec("x", 0, (200, 570, 300, 600)))
    assert "signature field over a figure" in next(page_findings(covered, document.html))


@pytest.mark.parametrize("above", ["0.1pt", "33.17pt", "650pt"])
def test_another_place_and_a_hair_of_difference_are_no_finding(document, above):
    moved = replace(document, html=document.html.replace("<p>Davor", f'<p style="padding-top: {above}">Davor'))
    assert list(picture_findings(redrawn(moved, b'x="10" y="60"', b'x="10.1" y="60.1"'), document)) == []


def test_other_versions_never_excuse_a_chart(document):
    pdfs, expected = {"guide.pdf": redrawn(document, b"9,31", b"9,81")}, Expected(lambda _: {"guide.pdf": document}, {})
    checks = [
        check_documents(pdfs, {"environment.txt": versions}, lambda: expected, {}, quick=False)
        for versions in (environment(), b"matplotlib==3.0.0")
    ]
    assert [check.status for check in checks] == ["failed", "not verified"]
    assert checks[1].remarks[-1].endswith("pip install matplotlib==3.0.0")
