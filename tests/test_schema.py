"""The study's JSON Schema, as an editor meets it. Taplo is the engine of Even Better TOML."""

import json
import shutil
import subprocess
from importlib.resources import files

import pytest
from programs import TOOLS, required
from support import SHARED, needs_shared, town

from guidebuilder.demo.run import write_inputs
from guidebuilder.study import Study

SCHEMA = files("guidebuilder.schemas") / "study.schema.json"


def faults(study, *options):
    taplo = required(shutil.which("taplo", path=TOOLS / "taplo" / "bin") or shutil.which("taplo"), "Taplo")
    result = subprocess.run([taplo, "lint", "--no-auto-config", *options, study], capture_output=True)
    return result.stderr.decode() if result.returncode else ""


@pytest.fixture
def init(run, tmp_path):
    def command(name="study.toml"):
        town().to_csv(tmp_path / "s.csv", index=False)
        assert run("init", tmp_path / "s.csv", "--out", tmp_path / name).status == 0
        return tmp_path / name

    return command


def test_every_key_has_a_description_and_none_offers_null():
    schema = json.loads(text := SCHEMA.read_text(encoding="utf-8"))
    tables = [table for table in (schema, *schema["$defs"].values()) if "properties" in table]
    bare = [(t["title"], key) for t in tables for key, value in t["properties"].items() if "description" not in value]
    assert not bare, "add them to guidebuilder/study/descriptions.toml, and run make schemas"
    assert "null" not in text


def test_init_puts_the_schema_beside_the_study_and_overwrites_none(init):
    study = init()
    beside = study.with_name("study.schema.json")
    assert study.read_text(encoding="utf-8").startswith("#:schema ./study.schema.json\n")
    assert beside.read_bytes() == SCHEMA.read_bytes()
    beside.write_text("{}")
    assert init("second.toml").exists()
    assert beside.read_text() == "{}"


@pytest.mark.parametrize(("right", "wrong"), [("municipality =", "town ="), ('"spline"', '"curve"')])
def test_an_editor_finds_the_schema_after_the_folder_has_moved(init, tmp_path, right, wrong):
    (moved := tmp_path / "Büro 2").mkdir()
    for file in (init(), tmp_path / "study.schema.json"):
        file.rename(moved / file.name)
    study = moved / "study.toml"
    assert not faults(study)
    study.write_text(study.read_text(encoding="utf-8").replace(right, wrong), encoding="utf-8")
    assert wrong.strip('" =') in faults(study)


def test_the_demos_study_is_accepted_also_as_it_is_archived(tmp_path):
    study = write_inputs(tmp_path)
    (archived := tmp_path / "archived.toml").write_bytes(Study.from_toml(study.read_bytes(), "").to_toml())
    assert [faults(each, "--schema", SCHEMA.as_uri()) for each in (study, archived)] == ["", ""]


@needs_shared
@pytest.mark.parametrize("year", [1999, 2003])
def test_the_munich_studies_are_accepted(year):
    assert not faults(SHARED / f"munich-{year}.toml", "--schema", SCHEMA.as_uri())
