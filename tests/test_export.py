"""The disclosure file, read back and checked by brute force against the survey that it came from."""

import csv
import io
import json
import re
from collections import Counter

import numpy as np
import pytest
from specimens import resealed
from support import FEATURES, stages_of, town, write_study

from guidebuilder.audit.disclosure import disclose
from guidebuilder.pipeline.adjustment import Adjustment
from guidebuilder.seal import archive


def disclosed(stages, least):
    return disclose(stages.study, stages.survey, stages.sample, least)


def read(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), delimiter=";"))


def best_guess(rows):
    """The largest share of the rows that one class of rent, or the classes within 50 cents, hold."""
    rents = [tuple(round(float(cell.replace(",", ".")) * 100) if cell else np.nan for cell in row[-2:]) for row in rows]
    return max(
        sum(other == rent or (rent[0] <= other[0] and other[1] <= rent[0] + 50) for other in rents) for rent in rents
    ) / len(rows)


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
    content, features = disclosed(stages_of(tmp_path, flats, **sections), least)
    header, *rows = read(content)
    assert header[3:8] == [feature["label"] for feature in FEATURES.values()]
    assert (len(header), len(rows), b"F-" in content) == (10, 200, False)
    groups = Counter(tuple(row[:8]) for row in rows)
    assert min(groups.values()) >= least
    assert min(Counter(tuple(row[8:]) for row in rows).values()) >= least
    assert all(best_guess([row for row in rows if tuple(row[:8]) == group]) <= 2 / 3 for group in groups)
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
    assert disclosed(shuffled, least)[0] == content


def test_reasons_give_no_flat_away_and_text_stays_text(tmp_path):
    flats = town().assign(id=range(300), use=[1] * 9 + [2] + [0] * 290)
    stages = stages_of(
        tmp_path,
        flats.iloc[[*range(300), *[50] * 6]],
        survey={"id": "id"},
        features={"bath": {"kind": "flag", "label": "@Bad"}, "balcony": {"kind": "flag", "label": "@Bad"}},
        exclude=[{"when": "use == 1", "reason": "=1+2"}, {"when": "use == 2", "reason": "Pfarrhaus"}],
        decisions=[{"action": "exclude", "rows": list(range(20, 27)), "reason": "Wohnung über der Apotheke"}],
    )
    header, *rows = read(disclosed(stages, 5)[0])
    # Six repeats of one flat and one parsonage are two flats, so the next rarest reason joins them.
    assert Counter(row[1] for row in rows) == {"": 283, "'=1+2": 9, "Seltene Gründe, zusammengefasst": 14}
    assert header[6:8] == ["'@Bad", "'@Bad*"]
    stages = stages_of(tmp_path, flats, decisions=[{"action": "exclude", "rows": [2, 3, 4], "reason": "Apotheke"}])
    assert {row[1] for row in read(disclosed(stages, 3)[0])[1:]} == {"", "Entscheidung im Einzelfall"}


def test_a_neighbour_cannot_read_off_the_rent_of_an_estate_of_like_flats(tmp_path):
    flats = town().assign(bound=0)
    flats.loc[:11, [*FEATURES, "rent"]] = [140.0, 1972, 1, 0, 0, 7.45]
    flats.loc[12:19, ["bound", "rent"]] = [1, 5.55]
    _, *rows = read(disclosed(stages_of(tmp_path, flats, survey={"price_bound": "bound"}), 5)[0])
    own = [row for row in rows if row[0] == "ausgewertet" and all(map(fits, row[3:6], (140, 1972, "mittel")))]
    assert (len(own) >= 18, best_guess(own) <= 2 / 3) == (True, True)
    # No other flat has their reason, so there is none to join them.
    assert [row[8:] for row in rows if row[0] == "ausgeschlossen"] == [["verdeckt", "verdeckt"]] * 8


def test_an_update_discloses_its_sample_and_one_by_index_has_none(run, tmp_path):
    (tmp_path / "guide.json").write_bytes(stages_of(tmp_path, town()).guide.to_json())
    flats = town(seed=1).assign(year=lambda f: [2027] * 6 + [*f.year[6:].clip(1905, 2015)])
    write_study(tmp_path, flats.assign(area=flats.area.clip(30, 125)), guide={"reference_date": "2028-05-01"})

    def exported(settings):
        (tmp_path / "update.toml").write_text(f"format = 1\n{settings}")
        members = Adjustment.from_files(tmp_path / "guide.json", tmp_path / "update.toml").frozen()
        members |= Adjustment.from_frozen(members).row_files() | dict.fromkeys(archive.PDFS, b"")
        (tmp_path / "update.zip").write_bytes(archive.pack(resealed(members)))
        return run("export", tmp_path / "update.zip", "--out", tmp_path / "open.csv", "--replace")

    assert exported('sample.study = "study.toml"').status == 0
    _, *rows = read((tmp_path / "open.csv").read_bytes())
    assert Counter(row[0] for row in rows) == {"ausgewertet": 294, "ausgeschlossen": 6}
    points = (
        f'index.{end} = {{ month = "{year}-05", value = 120, base = 2020 }}'
        for end, year in [("old", 2026), ("new", 2028)]
    )
    refused = exported("\n".join(points))
    assert (refused.status, "by the price index" in refused.err) == (2, True)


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
    (tmp_path / "resealed.zip").write_bytes(archive.pack(resealed(members)))
    for arguments, cause in (
        ([tmp_path / "changed.zip"], "was changed"),
        ([tmp_path / "resealed.zip"], "does not follow"),
        ([signed.built.archive, "--min-count", 2], "3 or more"),
        ([signed.built.archive, "--min-count", 301], "Lower it"),
    ):
        result = run("export", *arguments, "--out", tmp_path / "new.csv")
        assert (result.status, cause in result.err, (tmp_path / "new.csv").exists()) == (2, True, False)
