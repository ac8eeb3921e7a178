"""The disclosure file, read back and checked by brute force against the survey that it came from."""

import csv
import io
import json
import re
from collections import Counter

import numpy as np
import pytest
from support import FEATURES, stages_of, town

from guidebuilder.audit.disclosure import disclose
from guidebuilder.seal import archive


def read(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), delimiter=";"))


def fits(text, value):
    """Whether a cell of the file is true of an answer."""
    if text == "verdeckt":
        return True
    if value != value or isinstance(value, str):
        return ("keine Angabe" if value != value else value) in text.split(" | ")
    start, end = (re.search(pattern, text) for pattern in (r"(?:^ab |^)(\d+)", r"unter (\d+)"))
    return bool(start or end) and (not start or int(start[1]) <= value) and (not end or value < int(end[1]))


@pytest.mark.parametrize("seed", range(8))
def test_no_combination_is_rare_and_every_row_is_true(tmp_path, seed):
    random, least = np.random.default_rng(seed), (5, 3, 11, 5)[seed % 4]
    flats = town(200, seed).assign(id=[f"F-{n}" for n in range(200)], use=0)
    flats.loc[random.choice(200, seed * 4, replace=False), "use"] = random.integers(1, 4, seed * 4)
    flats.loc[random.choice(200, seed, replace=False), "year"] = np.nan
    sections = {"survey": {"id": "id"}, "exclude": [{"when": f"use == {n}", "reason": f"Regel {n}"} for n in (1, 2, 3)]}
    content, features = disclose(stages_of(tmp_path, flats, **sections), least)
    header, *rows = read(content)
    assert header[3:8] == [feature["label"] for feature in FEATURES.values()]
    assert (len(header), len(rows), b"F-" in content) == (10, 200, False)
    groups = Counter(tuple(row[:8]) for row in rows)
    assert min(groups.values()) >= least
    assert min(Counter(tuple(row[8:]) for row in rows).values()) >= least
    assert len(groups) > 200 / (3 * least)
    assert [f.withheld for f in features] == [sum(row[n] == "verdeckt" for row in rows) for n in range(3, 8)]

    words = {"location": {1: "mittel", 2: "gut", 3: "schön"}} | {f: {0: "nein", 1: "ja"} for f in ("bath", "balcony")}
    for flat in flats.replace(words).itertuples():
        status = "ausgeschlossen" if flat.use or flat.year != flat.year else "ausgewertet"
        own = [row for row in rows if status in row[0] and all(map(fits, row[3:8], flat[1:6]))]
        assert len(own) >= least
        bounds = ([float(cell.replace(",", ".") or "nan") for cell in row[8:]] for row in own)
        assert any(not (flat.rent < start or flat.rent >= end) for start, end in bounds)

    shuffled = stages_of(tmp_path, flats.sample(frac=1, random_state=seed), **sections)
    assert disclose(shuffled, least)[0] == content


def test_reasons_give_no_flat_away_and_text_stays_text(tmp_path):
    flats = town().assign(id=range(300), use=[1] * 9 + [2] + [0] * 290)
    stages = stages_of(
        tmp_path,
        flats.iloc[[*range(300), *[50] * 6]],
        survey={"id": "id"},
        features={"bath": {"kind": "flag", "label": "@Bad"}, "balcony": {"kind": "flag", "label": "@Bad"}},
        exclude=[{"when": "use == 1", "reason": "=1+1"}, {"when": "use == 2", "reason": "Pfarrhaus"}],
        decisions=[{"action": "exclude", "rows": list(range(20, 27)), "reason": "Wohnung über der Apotheke"}],
    )
    header, *rows = read(disclose(stages, 5)[0])
    # Six repeats of one flat and one parsonage are two flats, so the next rarest reason joins them.
    assert Counter(row[1] for row in rows) == {"": 283, "'=1+1": 9, "Seltene Gründe, zusammengefasst": 14}
    assert header[6:8] == ["'@Bad", "'@Bad*"]
    stages = stages_of(tmp_path, flats, decisions=[{"action": "exclude", "rows": [2, 3, 4], "reason": "Apotheke"}])
    assert {row[1] for row in read(disclose(stages, 3)[0])[1:]} == {"", "Entscheidung im Einzelfall"}


def test_the_command_writes_once_and_refuses_a_changed_archive(signed, run, tmp_path):
    out = tmp_path / "open.csv"
    assert json.loads(run("export", signed.built.archive, "--out", out, "--json").out)["rows"] == 300
    assert Counter(row[0] for row in read(out.read_bytes())[1:]) == {"ausgewertet": 293, "ausgeschlossen": 7}
    assert "Wohnfläche: in " in out.with_suffix(".txt").read_text("utf-8")
    assert out.stat().st_mode & 0o077 == 0
    out.write_text("mine")
    assert (run("export", signed.built.archive, "--out", out).status, out.read_text()) == (2, "mine")
    assert run("export", signed.built.archive, "--out", out, "--replace").status == 0

    members = archive.unpack(signed.built.archive) | {"exclusions.csv": b""}
    (tmp_path / "changed.zip").write_bytes(archive.pack(members))
    (tmp_path / "resealed.zip").write_bytes(archive.pack(members | {archive.MANIFEST: archive.manifest(members)}))
    for arguments, cause in (
        ([tmp_path / "changed.zip"], "was changed"),
        ([tmp_path / "resealed.zip"], "does not follow"),
        ([signed.built.archive, "--min-count", 2], "3 or more"),
        ([signed.built.archive, "--min-count", 301], "Lower it"),
    ):
        result = run("export", *arguments, "--out", tmp_path / "new.csv")
        assert (result.status, cause in result.err, (tmp_path / "new.csv").exists()) == (2, True, False)
