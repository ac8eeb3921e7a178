"""A rebuild keeps the challengers' figures after a change of wording, and after no other."""

import json
import platform
import shutil
from importlib import metadata
from types import SimpleNamespace

import pytest
from PIL import Image
from pypdf import PdfReader
from support import FEATURES, edited, stages_of, town, write_study

import guidebuilder
from guidebuilder.challengers import benchmark as challengers
from guidebuilder.pipeline import reuse
from guidebuilder.pipeline.reuse import REUSED, Reuse
from guidebuilder.progress import BENCHMARK, BUILD, VERIFY

SETTINGS = {
    "benchmark": {"models": ["linear", "mlp", "tree"], "folds": 2, "parameters": {"mlp": {"max_iter": 5}}},
    "exclude": [{"when": "area > 128", "reason": "Sehr groß"}],
    "decisions": [{"rows": [7], "action": "exclude", "reason": "Doppelt"}],
}


def with_feature(name, **settings):
    return {"features": {name: FEATURES[name] | settings}}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder, phases = tmp_path_factory.mktemp("first"), []
    study = write_study(folder, town(), **SETTINGS)
    built = guidebuilder.build(study, folder / "out", jobs=1, progress=lambda phase, *_: phases.append(phase))
    return SimpleNamespace(built=built, phases=tuple(dict.fromkeys(phases)))


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.glob("*/*")}


def test_a_build_reports_the_phases_that_the_time_left_counts_on(first):
    assert first.phases == BUILD
    assert REUSED not in first.built.notices


def test_new_wording_gives_the_bytes_of_a_fresh_build_without_the_challengers(first, tmp_path):
    Image.new("RGB", (60, 30), "navy").save(tmp_path / "logo.png")
    wording = {
        "guide": {"municipality": "Neustadt", "title": "Rents 2027", "language": "en"},
        "publication": {"publisher": "Office", "logo": "logo.png", "colour": "#003366", "valid_from": "2026-07-01"},
        "features": {
            # Two labels change places, so that no old word may stay.
            "area": FEATURES["area"] | {"label": "Baujahr"},
            "year": FEATURES["year"] | {"label": "Wohnfläche", "definition": "When it was first lived in."},
            "location": FEATURES["location"] | {"label": "Site", "levels": {"1": "gut", "2": "mittel", "3": "best"}},
        },
        "exclude": [{"when": "area > 128", "reason": "Very large"}],
        "decisions": [{"rows": [7], "action": "exclude", "reason": "Sent twice"}],
    }
    study, phases = write_study(tmp_path, town(), **SETTINGS | wording), set()
    out = shutil.copytree(first.built.folder, tmp_path / "out")
    again = guidebuilder.build(study, out, replace=True, jobs=1, progress=lambda phase, *_: phases.add(phase))
    assert not phases.intersection(BENCHMARK)
    assert REUSED in again.notices
    titles = [PdfReader(out / "public" / name).metadata.title for name in ("guide.pdf", "justification.pdf")]
    assert titles == ["Rents 2027", "Justification: Rents 2027"]
    assert again.results.benchmark.levers != first.built.results.benchmark.levers

    kept = files_in(out)
    guidebuilder.build(study, out, replace=True, fresh=True, jobs=1, progress=lambda phase, *_: phases.add(phase))
    assert phases.issuperset(BENCHMARK)
    assert kept == files_in(out)


@pytest.fixture
def kept(first, tmp_path):
    """What a rebuild would keep of an earlier build of SETTINGS."""

    def write(benchmark=first.built.results.benchmark, **sections):
        for part in ("public", "restricted"):
            (tmp_path / part).mkdir(exist_ok=True)
        receipt = Reuse(stages_of(tmp_path, town(), **SETTINGS | sections)).receipt(benchmark)
        (tmp_path / "restricted" / "challengers.json").write_bytes(receipt)
        (tmp_path / "public" / "results.json").write_text(json.dumps({"benchmark": benchmark.model_dump(mode="json")}))

    def look(flats=None, **sections):
        return Reuse(stages_of(tmp_path, flats, **SETTINGS | sections)).earlier(tmp_path)

    write()
    assert look() == first.built.results.benchmark
    return SimpleNamespace(write=write, look=look)


@pytest.mark.parametrize(
    "change",
    [
        {"flats": edited(town(), rent={9: town().rent[7] + 0.01})},
        {"flats": edited(town(), bath={9: 1 - town().bath[7]})},
        {"benchmark": SETTINGS["benchmark"] | {"seed": 2}},
        {"model": {"form": "factors"}},
        {"outliers": {"flag_above": 3}},
        {"tables": {"columns": False}},
        {"exclude": [{"when": "area > 120", "reason": "Sehr groß"}]},
        with_feature("year", knots=5),
        with_feature("year", unit="a"),  # no longer a year, so the base table loses its columns
        with_feature("bath", legal="location"),
        with_feature("location", levels={"2": "gut", "1": "mittel", "3": "schön"}),
    ],
)
def test_whatever_can_move_a_figure_runs_the_challengers(kept, change):
    assert kept.look(**change) is None


def test_a_label_that_steers_a_rule_is_more_than_wording(kept, first):
    rule = {"exclude": [{"when": 'location == "gut" and area > 100', "reason": "Villen"}]}
    kept.write(first.built.results.benchmark.model_copy(update={"models": {}, "levers": ()}), **rule)
    assert kept.look(**rule)
    assert not kept.look(**rule | with_feature("location", levels={"1": "gut", "2": "mittel", "3": "schön"}))


@pytest.mark.parametrize("other", ["library", "source", "computer"])
def test_other_software_runs_the_challengers(kept, monkeypatch, tmp_path, other):
    libraries = [
        SimpleNamespace(name=d.name, version=d.version + "1" * (d.name == "numba")) for d in metadata.distributions()
    ]
    changes = {
        "library": (metadata, "distributions", lambda: libraries),
        "source": (reuse, "__file__", str(tmp_path / "pipeline" / "reuse.py")),
        "computer": (platform, "node", lambda: "another"),
    }
    monkeypatch.setattr(*changes[other])
    assert kept.look() is None


def test_edited_damaged_or_failed_figures_are_not_kept(kept, first, tmp_path):
    results, receipt = tmp_path / "public" / "results.json", tmp_path / "restricted" / "challengers.json"
    data = json.loads(results.read_text())
    data["benchmark"]["models"]["tree"]["standard_risk"] += 0.01
    for path, content in [(results, json.dumps(data)), *((p, c) for p in (results, receipt) for c in ("", "[]", "{}"))]:
        sound = path.read_bytes()
        path.write_text(content)
        assert kept.look() is None
        path.write_bytes(sound)
    kept.write(first.built.results.benchmark.model_copy(update={"failed": {"svr": "MemoryError"}}))
    assert kept.look() is None


def test_verify_runs_the_challengers_although_a_receipt_lies_beside_the_archive(first, monkeypatch):
    assert first.built.archive.with_name("challengers.json").exists()
    honest, phases = challengers.run_benchmark, []
    monkeypatch.setattr(challengers, "run_benchmark", lambda *a: honest(*a).model_copy(update={"held_out_flats": 1}))
    verdict = guidebuilder.verify(first.built.archive, jobs=1, progress=lambda phase, *_: phases.append(phase))
    assert {check.name: check.status for check in verdict.checks}["challengers"] == "failed"
    assert tuple(dict.fromkeys(phases)) == VERIFY
