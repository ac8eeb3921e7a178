"""What the PDFs say."""

import re

import numpy as np
import pytest
from pypdf import PdfReader
from support import FEATURES, town, write_study

import guidebuilder


def text_of(built, name):
    pages = PdfReader(built.folder / "public" / name).pages
    return re.sub(r"\s+", " ", re.sub(r"(?<=\w) ?-\n", "", "\n".join(page.extract_text() for page in pages)))


def german(value, sign=""):
    return f"{value:{sign}.2f}".replace(".", ",").replace("-", "−")


def test_the_brochure_prints_every_figure_of_the_guide(signed):
    guide, text = signed.built.guide, text_of(signed.built, "guide.pdf")
    for start, row in zip(guide.base.axes[0].starts, guide.base.values, strict=True):
        assert re.search(rf"{start} bis (unter )?\d+ {' '.join(map(german, row))}", text)
    assert f"Gehobenes Bad ja {german(guide.surcharges[1].values[0][1], '+')}" in text
    example = guide.assess(signed.built.results.tables.example)
    assert f"C × F {german(example.monthly_rent)}" in text


def test_a_test_key_is_marked_on_every_page(signed):
    for name in ("guide.pdf", "justification.pdf"):
        assert all(
            "Testsignatur" in page.extract_text() for page in PdfReader(signed.built.folder / "public" / name).pages
        )


@pytest.fixture(scope="module")
def bad_news(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad")
    flats = town(600).assign(noise=np.arange(600) % 2)
    flats["rent"] += 4 * flats.bath * flats.balcony
    (folder / "secret.txt").write_text("top secret")
    hostile = f'<link rel=attachment href="file://{folder}/secret.txt">{{{{ 7*7 }}}}$x^$'
    features = {"noise": {"kind": "flag", "label": "Rauschen"}, "year": FEATURES["year"] | {"label": hostile}}
    study = write_study(
        folder,
        flats,
        guide={"municipality": '"><b>Stadt</b>'},
        features=features,
        benchmark={"models": "bagging", "folds": 3},
    )
    return guidebuilder.build(study, folder / "out")


def test_bad_results_change_the_wording(signed, bad_news):
    good, bad = (text_of(built, "justification.pdf") for built in (signed.built, bad_news))
    for sentence in ("dem Modell ein Zusammenhang fehlt", "Einfluss von: Rauschen"):
        assert (sentence in good, sentence in bad) == (False, True)
    assert "Keines der geprüften anderen Verfahren" in good


def test_users_text_stays_text(bad_news):
    for name in ("guide.pdf", "justification.pdf"):
        text = text_of(bad_news, name)
        assert ('"><b>Stadt</b>' in text, "{{ 7*7 }}$x^$" in text, "Testsignatur" in text) == (True, True, False)
        assert not PdfReader(bad_news.folder / "public" / name).attachments
