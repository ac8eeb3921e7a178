"""The manual's commands run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import openpyxl
import pytest
from programs import program

from guidebuilder.office.places import PLACES
from guidebuilder.office.texts import read_texts
from guidebuilder.study import Study
from guidebuilder.study.publication import PublicationSettings

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
GERMAN = {"office.md": "amt.md", "auditor.md": "pruefung.md", "expert.md": "gutachten.md"}
PAGES = [*ROOT.glob("*.md"), *DOCS.rglob("*.md"), *(ROOT / "examples").rglob("README.md")]


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"))


def follow(folder, *pages):
    script = "".join(block for page in pages for block in blocks(page, "sh"))
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(["sh", "-exc", script], cwd=folder, env=os.environ | path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]
    return result.stdout


def test_an_office_and_then_an_auditor_follow_their_pages(tmp_path):
    for name in ("openssl", "unzip", "pdfsig", "Rscript"):
        program(name)
    shutil.copytree(ROOT / "examples" / "kleinstadt", tmp_path, dirs_exist_ok=True)
    with (tmp_path / "study.toml").open("a", encoding="utf-8") as study:
        study.write('[benchmark]\nmodels = ["linear"]\n')  # the demo's test runs them all
    printed = follow(tmp_path, "office.md", "auditor.md")
    for words in ("MISSING: No price-bound rents", "\nVerified.", "survey.csv: OK", "Signature is Valid"):
        assert words in printed


def test_an_expert_follows_the_page(tmp_path):
    program("openssl")
    shutil.copytree(ROOT / "examples" / "euroheim", tmp_path, dirs_exist_ok=True)
    follow(tmp_path, "expert.md")
    signatures = subprocess.run([program("pdfsig"), tmp_path / "gutachten.pdf"], capture_output=True, text=True)
    assert "Signature is Valid" in signatures.stdout
    # The first flat is the brochure's worked example.
    assert 10.45 in next(openpyxl.load_workbook(tmp_path / "mieten.xlsx").active.iter_rows(2, values_only=True))


def test_every_package_goes_into_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]["packages"]
    found = {".".join(file.parent.relative_to(ROOT).parts) for file in (ROOT / "guidebuilder").rglob("__init__.py")}
    assert found - set(listed) == set()


@pytest.mark.parametrize("page", GERMAN)
def test_the_german_page_has_the_same_commands(page):
    assert blocks(page, "sh") == blocks(f"de/{GERMAN[page]}", "sh") != []


def test_the_settings_shown_are_valid():
    assert Study.from_toml(blocks("study.md", "toml")[0].encode(), "study.md").survey.area == "flaeche"
    assert PublicationSettings(**tomllib.loads(blocks("documents.md", "toml")[0])["publication"]).recognition.suffices
    assert list(read_texts({"": blocks("documents.md", "markdown")[0].encode()})) == ["foreword", "survey"]


def test_every_heading_of_the_offices_texts_is_documented():
    text = "".join((DOCS / page).read_text(encoding="utf-8") for page in ("documents.md", "law.md"))
    assert [place for place, german in PLACES.items() if f"`{german}` (`{place}`)" not in text] == []


def test_links_lead_to_files_and_headings():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            headings = (
                re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if anchor and target.exists() else []
            )
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
