"""Comparisons against hand calculations, and the overlay against pricing flats one by one."""

import io
import json
from decimal import Decimal
from itertools import permutations

import numpy as np
import pytest
from PIL import Image
from test_typed_guides import TOWNS, example

import guidebuilder
from guidebuilder import Guide
from guidebuilder.report.comparison import comparison_figure


def guide(area="area", starts=(20, 50), rents=(10, 8), strict=(), questions=None, surcharges=(), **more):
    axis = {"feature": area, "starts": starts, "end": 120, "strict": strict}
    data = {
        "format": 1,
        "municipality": "Teststadt",
        "reference_date": "2026-05-01",
        "language": "en",
        "synthetic": True,
        "form": "additive",
        "area": area,
        "questions": {area: {"kind": "number", "label": "Area", "unit": "m²"}, **(questions or {})},
        "exclusive": [],
        "base": {"axes": [axis], "values": [rents]},
        "surcharges": surcharges,
        "span": {"unit": "euro", "lower": {"values": [[-1]]}, "upper": {"values": [[1]]}},
    }
    return Guide.from_json(json.dumps(data | more).encode(), "guide.json")


def flag(name, label, value, unit="euro"):
    table = {
        "unit": unit,
        "axes": [{"feature": name, "answers": ["no", "yes"]}],
        "values": [[(unit == "factor" and 1) or 0, value]],
    }
    return {"questions": {name: {"kind": "flag", "label": label}}, "surcharges": [table]}


def zones(levels, values):
    table = {"axes": [{"feature": "zone", "answers": list(levels)}], "values": [values]}
    return {"questions": {"zone": {"kind": "category", "label": "Zone", "levels": levels}}, "surcharges": [table]}


def rows(changes):
    return [(one.label, *(side and float(side.amount) for side in (one.old, one.new))) for one in changes]


def test_classes_are_cut_at_each_others_edges():
    found = guidebuilder.compare(guide(), guide("flaeche", (30, 60), (11, 8.4)))
    assert rows(found.cells) == [
        ("Area: 20 to under 30 m²", 10, None),
        ("Area: 30 to under 50 m²", 10, 11),
        ("Area: 50 to under 60 m²", 8, 11),
        ("Area: 60 to 120 m²", 8, 8.4),
    ]
    assert [str(cell.percent) for cell in found.cells] == ["None", "10.00", "37.50", "5.00"]
    assert rows(found.flats) == [("Area: 35 m²", 10, 11), ("Area: 65 m²", 8, 8.4), ("Area: 100 m²", 8, 8.4)]


def test_an_edge_that_changes_sides_is_a_cell_of_its_own():
    found = guidebuilder.compare(guide(), guide(strict=[50]))
    assert rows(cell for cell in found.cells if cell.differs) == [("Area: 50 m²", 8, 10)]


def test_surcharges_of_other_units_and_names_are_set_side_by_side():
    found = guidebuilder.compare(guide(**flag("balkon", "Balcony", 0.3)), guide(**flag("b", "Balcony", 5, "percent")))
    (change,) = found.surcharges
    assert (change.label, change.change, found.notes) == ("Balcony: yes", None, ())
    assert (change.old.euros, change.new.euros) == (Decimal("0.30"), Decimal("0.40"))  # 5 % of 8.00


def test_a_feature_that_comes_or_goes_is_named():
    found = guidebuilder.compare(guide(**flag("stove", "Stove", -1)), guide(**flag("lift", "Lift", 1.05, "factor")))
    assert rows(found.surcharges) == [("Lift: yes", None, 1.05), ("Stove: yes", -1, None)]
    assert found.notes == ("Only the old guide asks for Stove.", "Only the new guide asks for Lift.")


def test_levels_go_by_their_labels_and_not_their_numbers():
    old = guide(**zones({"1": "plain", "2": "good", "3": "best"}, [0, 0.5, 1]))
    new = guide(**zones({"1": "good", "2": "plain"}, [0.6, 0]))
    expected = [("Zone: good", 0.5, 0.6), ("Zone: plain", 0, 0), ("Zone: best", 1, None)]
    assert rows(guidebuilder.compare(old, new).surcharges) == expected


def test_whole_rents_are_compared_where_the_base_tables_have_other_features():
    found = guidebuilder.compare(example("prozentau"), example("euroheim"))
    cell = next(c for c in found.cells if c.place == {"flaeche": "60 bis unter 70 m²", "baujahr": "1949 bis 1977"})
    # 8.60 less 8 % in Prozentau's middle zone, and the table's 9.05 in Euroheim's
    assert (found.cells_show, str(cell.old.amount), str(cell.new.amount)) == ("rent", "7.91", "9.05")


def test_the_overlay_agrees_with_pricing_single_flats():
    random = np.random.default_rng(0)
    for _ in range(30):
        guides = []
        for _ in range(2):
            starts = sorted(random.choice(range(20, 30), 4, replace=False).tolist())
            strict = [edge for edge in starts if random.random() < 0.4]
            guides.append(guide(starts=starts, rents=random.integers(5, 500, 4).tolist(), strict=strict))
        priced = []
        for area in np.arange(19, 32, 0.5):
            positions = ((one.base, one.base.axes[0].index(Decimal(area))) for one in guides)
            pair = tuple(None if at is None else table.at((at,)) for table, at in positions)
            priced += [pair] * (any(pair) and pair not in priced[-1:])
        assert [row[1:] for row in rows(guidebuilder.compare(*guides).cells)] == priced


@pytest.mark.parametrize("name", TOWNS)
def test_a_guide_does_not_differ_from_itself(name):
    found = guidebuilder.compare(example(name), example(name))
    parts = (*found.cells, *found.surcharges, *found.placement, *found.lower, *found.upper, *found.flats)
    assert (found.notes, [part for part in parts if part.differs], len(found.flats) >= 8) == ((), [], True)


@pytest.mark.parametrize(("old", "new"), list(permutations(TOWNS, 2))[::3])
def test_swapping_the_guides_swaps_the_cells(run, old, new):
    there, back = (json.loads(run("compare", *map(example, pair), "--json").out) for pair in ((old, new), (new, old)))
    for part in ("surcharges", "placement"):
        values = [sorted(json.dumps(c[side]) for c in one[part]) for one, side in ((there, "old"), (back, "new"))]
        assert values[0] == values[1]
    assert "Typical flats" in run("compare", example(old), example(new)).out


def test_the_figure_is_written_in_each_format_and_replaces_nothing(run, tmp_path):
    pair = example("euroheim"), example("prozentau")
    for suffix, start in (("svg", b"<?xml"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF")):
        assert run("compare", *pair, "--out", tmp_path / f"figure.{suffix}").status == 0
        assert (tmp_path / f"figure.{suffix}").read_bytes().startswith(start)
    for name in ("figure.svg", "figure.jpg"):
        assert run("compare", *pair, "--out", tmp_path / name).status == 2


def test_the_figure_shows_a_change():
    pictures = (comparison_figure(guidebuilder.compare(guide(), guide(rents=r)), "png") for r in ((10, 8), (12, 8)))
    same, changed = (np.asarray(Image.open(io.BytesIO(picture)).convert("L"), dtype=float) for picture in pictures)
    assert (np.abs(same - changed) > 60).mean() > 0.02


def test_the_flats_of_a_file_are_priced_by_both_guides(run, tmp_path):
    old, new = guide(**flag("stove", "Stove", -1)), guide(starts=(30, 60), rents=(11, 8.4), **flag("lift", "Lift", 0.5))
    for name, content in (("old.json", old.content), ("new.json", new.content)):
        (tmp_path / name).write_bytes(content)
    (tmp_path / "flats.csv").write_text("Area;Stove;Lift\n55,5;ja;ja\n25;nein;nein\n", encoding="utf-8")
    command = "compare", tmp_path / "old.json", tmp_path / "new.json", "--flats", tmp_path / "flats.csv"
    first, second = json.loads(run(*command, "--json").out)["flats"]
    assert (first["label"], first["old"]["amount"], first["new"]["amount"], first["percent"]) == (
        "Row 2",
        7,
        11.5,
        64.29,
    )
    assert (second["old"]["amount"], second["new"]) == (10, None)
    assert "outside the tables" in second["refusal"]
    assert "outside the tables" in run(*command).out


def test_a_code_that_changed_its_meaning_is_refused_and_its_label_is_not(tmp_path):
    old = guide(**zones({"1": "plain", "2": "good"}, [0, 0.5]))
    new = guide(**zones({"1": "good", "2": "plain"}, [0.6, 0]))
    (file := tmp_path / "flats.csv").write_text("area;zone\n" + "60;good\n5;good\n" * 15)
    found = guidebuilder.compare(old, new, file)
    assert [(*row[1:], flat.differs) for row, flat in zip(rows(found.flats[:2]), found.flats, strict=False)] == [
        (8.5, 8.6, True),
        (None, None, False),
    ]
    assert comparison_figure(found, "svg")
    file.write_text("area;zone\n60;2\n")
    with pytest.raises(guidebuilder.GuidebuilderError, match='"2" means "good" in the old guide and "plain"'):
        guidebuilder.compare(old, new, file)
