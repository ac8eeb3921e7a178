"""`fit --watch` as a real process, and what keeps `fit` quick."""

import csv
import io
import re
import signal
import subprocess
import sys
from queue import Queue
from threading import Thread

import numpy as np
import pytest
from support import FEATURES, assess_each, stages_of, town, write_study

from guidebuilder.cli.changes import Snapshot, show_changes
from guidebuilder.cli.tables import show_tables
from guidebuilder.survey.delimited import _evident_delimiter


class Watcher:
    def __init__(self, study):
        command = [sys.executable, "-m", "guidebuilder", "fit", str(study), "--watch"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8")
        self.lines = Queue()
        Thread(target=lambda: [self.lines.put(line) for line in self.process.stdout], daemon=True).start()

    def until(self, wanted):
        """The next output with this text. A file that is written in place may be seen half done first."""
        while True:
            text = ""
            while "Ctrl-C ends it" not in text:
                text += self.lines.get(timeout=120)
            if wanted in text:
                return text


def test_each_save_brings_new_tables_and_a_fault_does_not_end_it(tmp_path, run):
    flats = town()
    study = write_study(tmp_path, flats)
    watcher = Watcher(study)
    try:
        assert run("fit", study).out in watcher.until("Fit 1")

        write_study(tmp_path, features={"bath": None})
        second = watcher.until("Since fit 1")
        assert run("fit", study).out in second
        assert "features.bath: removed" in second
        assert "No longer in the model: bath." in second

        study.write_text("format = ")
        assert "still of fit 2" in watcher.until("is not a study in TOML")

        write_study(tmp_path / "editor", survey={"file": "later.csv"}).replace(study)
        assert "Watching study.toml and later.csv" in watcher.until("later.csv: cannot be read")

        flats[:280].to_csv(tmp_path / "draft.csv", index=False)
        (tmp_path / "draft.csv").replace(tmp_path / "later.csv")
        third = watcher.until("after a change to later.csv")
        assert re.search(r"Rows used +300 +280 +-20", third)
        assert "New in the model: bath." in third
        assert "not compared flat by flat" in third

        watcher.process.send_signal(signal.SIGINT)
        assert watcher.process.wait(60) == 130
        assert watcher.process.stderr.read().strip() == "Stopped."
    finally:
        watcher.process.kill()


def test_the_change_in_rents_is_what_assess_gives_before_and_after(tmp_path, capsys):
    old, new = stages_of(tmp_path, town()), stages_of(tmp_path, model={"form": "factors"})
    moves = np.array(list(assess_each(new))) - np.array(list(assess_each(old)))
    show_changes(Snapshot.of(1, old), Snapshot.of(2, new))
    said = capsys.readouterr().out
    assert 'model.form: was "additive", is now "factors"' in said
    assert f"for {(abs(moves) > 0.001).sum()} of the 300 flats" in said
    assert f"{moves.min():+.2f} to {moves.max():+.2f} €/m², on average {abs(moves).mean():.2f}" in said
    assert "bath" not in said  # euros and factors are not compared

    show_changes(Snapshot.of(1, old), Snapshot.of(2, old))
    assert "the same rent for all 300 flats" in capsys.readouterr().out


def test_the_changes_name_a_new_reference_amount_and_rule_and_no_regression_of_the_table_method(tmp_path, capsys):
    old = Snapshot.of(1, stages_of(tmp_path, town(), features={"bath": None}))
    location = {"kind": "category", "levels": dict(reversed(FEATURES["location"]["levels"].items()))}
    new = stages_of(tmp_path, features={"location": location}, exclude=[{"when": "area > 110", "reason": "Villen"}])
    show_changes(old, Snapshot.of(2, new))
    said = capsys.readouterr().out
    assert 'features.location.levels: the reference is now "3"' in said
    assert 'exclude: added area > 110 ("Villen")' in said
    assert re.search(rf"bath +\{new.model_summary.coefficients['bath'].estimate:+.4f} +new", said)

    table = stages_of(tmp_path, model={"form": "table"})
    show_changes(old, Snapshot.of(2, table))
    said, flats = capsys.readouterr().out, table.sample.flats
    assert "Leave-one-out" not in said
    assert f"{np.sqrt(np.nanmean((flats.rent - Snapshot.of(2, table).printed) ** 2)):.4f}" in said


def test_a_narrow_window_gets_the_whole_base_table_in_parts(tmp_path, capsys, monkeypatch):
    guide = stages_of(tmp_path, town(1500)).guide
    show_tables(guide)
    wide = capsys.readouterr().out
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    show_tables(guide)
    narrow = capsys.readouterr().out.partition("Surcharges")[0]
    assert max(map(len, narrow.splitlines())) <= 60 < max(map(len, wide.splitlines()))
    assert sorted(re.findall(r"\d+\.\d\d", narrow)) == sorted(f"{v:.2f}" for row in guide.base.values for v in row)


def test_watching_does_not_go_with_json(tmp_path, run):
    result = run("fit", write_study(tmp_path, town()), "--watch", "--json")
    assert (result.status, result.out) == (2, "")


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["--help"], ["numpy", "pandas", "pydantic", "rich"]),
        (["fit", "study.toml"], ["clevercsv", "numpy.f2py.f2py2e", "scipy.stats", "sklearn", "statsmodels", "jinja2"]),
    ],
)
def test_a_quick_command_loads_no_heavy_library_in_vain(tmp_path, arguments, unused):
    write_study(tmp_path, town())
    command = [sys.executable, "-X", "importtime", "-m", "guidebuilder", *arguments]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded.intersection(unused)


def test_a_delimiter_that_seems_evident_is_the_one_that_wrote_the_file():
    random, evident = np.random.default_rng(3), 0
    heads, cells = ["rent", "floor area", "Miete, netto", "a|b"], ["1,5", "2.5", "ja", "a; b", "", "1,234,5"]
    for _ in range(3000):
        delimiter, width = random.choice([*";,\t| "]), random.integers(2, 6)
        file = io.StringIO()
        file.write(random.choice(["", "Umfrage 2026\n", "Stadt, Amt, 2026\n"]))
        kinds = [random.choice(cells, random.integers(1, 3)) for _ in range(width)]
        header = ["area", "year", *random.choice(heads, width - 2, p=[0.7, 0.1, 0.1, 0.1])]
        csv.writer(file, delimiter=delimiter).writerows([header, *(map(random.choice, kinds) for _ in range(6))])
        found = _evident_delimiter(file.getvalue().splitlines())
        assert found in (None, delimiter), file.getvalue()
        evident += found is not None
    assert evident > 200
