"""From a sample to tables: classes, cells and spans, against brute force and hand calculation."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from support import FEATURES, SHARED, assess_each, needs_shared, refusal, stages_of, town

from guidebuilder import GuidebuilderError
from guidebuilder.guide.built import is_built
from guidebuilder.pipeline.stages import Stages
from guidebuilder.tabulate.classes import Scale, choose_classes, positions
from guidebuilder.tabulate.spans import trimmed_ends


def test_span_cuts_a_sixth_of_the_weight_at_each_end():
    deviations = np.array([-5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6.0])
    assert trimmed_ends(deviations, np.ones(12), "1/6") == (-3, 4)
    assert trimmed_ends(deviations, np.ones(12), "1/8") == (-4, 5)
    assert trimmed_ends(deviations, np.array([7.0] + [1] * 11), "1/6") == (-4, 3)
    assert trimmed_ends(deviations[:5], np.ones(5), "1/6") == (-4, -2)


@pytest.mark.parametrize("seed", range(5))
def test_classes_are_as_good_as_exhaustive_search(seed):
    heights = np.random.default_rng(seed).normal(size=12)
    answers, weights = np.repeat(np.arange(12.0), 5), np.ones(60)

    def error(member):
        means = np.bincount(member, heights.repeat(5)) / np.bincount(member)
        return np.square(heights.repeat(5) - means[member]).sum()

    classes = choose_classes(Scale.of("x", answers, True), answers, weights, [lambda x: heights[x.astype(int)]], 4)
    best = min(error(np.searchsorted(cuts, answers, side="right")) for cuts in combinations(range(1, 12), 3))
    assert error(positions(classes, answers)) == pytest.approx(best)


@needs_shared
@pytest.mark.parametrize("year", [1999, 2003])
def test_printed_rents_follow_the_model_on_munich(year):
    stages = Stages.from_files(SHARED / f"munich-{year}.toml")
    printed = np.array(list(assess_each(stages)))
    differences = printed - stages.estimation.fit.fitted
    assert abs(differences.mean()) <= 0.01
    assert np.sqrt(np.square(differences).mean()) <= 0.08
    rows, columns = stages.guide.base.axes
    assert (len(rows) <= 40, len(columns) <= 10) == (True, True)
    assert all(edge == int(edge) for edge in (*rows.starts, rows.end, *columns.starts, columns.end))
    assert (printed == stages.estimation.printed()).all()


def test_further_numbers_become_surcharge_tables(tmp_path):
    flats = town(600, noise=0.3).assign(distance=np.random.default_rng(1).uniform(0.2, 9, 600).round(2))
    flats["rent"] -= 0.2 * flats.distance
    stages = stages_of(tmp_path, flats, features={"distance": {"kind": "linear", "unit": "km"}})
    flat = {"area": 60, "year": 1980, "location": 1, "bath": 0, "balcony": 0}
    near, far = (stages.guide.assess(flat, distance=distance).rent_per_m2 for distance in (1, 8))
    assert float(near - far) == pytest.approx(1.4, abs=0.15)
    assert list(assess_each(stages)) == stages.estimation.printed().tolist()


def test_the_study_can_set_classes_that_cover_the_sample(tmp_path):
    def with_classes(*edges):
        return {"area": FEATURES["area"] | {"classes": list(edges)}}

    rows = stages_of(tmp_path, town(), features=with_classes(20, 50, 90, 140)).guide.base.axes[0]
    assert (rows.starts, rows.end) == ((20, 50, 90), 140)
    assert "Widen them" in refusal(tmp_path, features=with_classes(30, 50, 140))
    assert "fewer than 5 flats in the class from 10" in refusal(tmp_path, features=with_classes(10, 20, 140))


@pytest.mark.parametrize(
    ("edges", "labels"),
    [([0, 2, 3, 5], ["0 bis 1", "2", "3 bis 5"]), ([0, 2.5, 5], ["0 bis unter 2,5", "2,5 bis 5"])],
)
def test_classes_of_whole_numbers_read_as_in_a_brochure(tmp_path, edges, labels):
    flats = town().assign(storey=lambda f: f.index % 6)
    flats["rent"] += 0.5 * flats.storey
    guide = stages_of(tmp_path, flats, features={"storey": {"kind": "linear", "classes": edges}}).guide
    (axis,) = guide.surcharges[-1].axes
    assert ([guide.labels.position(axis, at) for at in range(len(axis))], is_built(guide)) == (labels, True)
    flat = {"area": 60, "year": 1980, "location": 1, "bath": 0, "balcony": 0}
    one, between, three = (guide.assess(flat, storey=storey).rent_per_m2 for storey in (1, 1.9, 3))
    assert one == between < three


def test_an_interaction_cuts_whole_numbers_at_a_whole_number(tmp_path):
    flats, features = town().assign(rooms=lambda f: 1 + f.index % 4), {"rooms": {"kind": "linear"}}  # median 2.5
    guide = stages_of(tmp_path, flats, features=features, model={"interactions": [["area", "rooms"]]}).guide
    assert [guide.labels.position(guide.surcharges[-1].axes[1], at) for at in (0, 1)] == ["1 bis 2", "3 bis 4"]


def cell_study(tmp_path, sizes, **tables):
    """Three area classes, whose rents run 1, 2, 3, … cents above 8 euros, but for one dear flat each."""
    rents = np.concatenate([[*(8 + np.arange(1, size) / 100), 12] for size in sizes])
    flats = pd.DataFrame({"area": np.repeat([30, 60, 90], sizes), "rent": rents})
    features = dict.fromkeys(FEATURES) | {"area": {"kind": "linear", "classes": [20, 50, 80, 100]}}
    return stages_of(tmp_path, flats, features=features, model={"form": "table"}, tables=tables)


def test_table_cells_by_hand_on_both_sides_of_thirty_flats(tmp_path):
    table = cell_study(tmp_path, (30, 29, 5)).guide
    full, thin, smallest = (table.assess(area=area) for area in (30, 60, 90))
    assert [str(v) for v in (full.rent_per_m2, full.lower, full.upper)] == ["8.28", "8.06", "8.28"]  # 248.35 / 30
    assert (full.thin, thin.thin, smallest.thin, table.base.counts) == (False, True, True, ((30, 29, 5),))
    median = cell_study(tmp_path, (30, 29, 5), centre="median").guide.assess(area=30)
    assert [str(v) for v in (median.rent_per_m2, median.lower, median.upper)] == ["8.16", "8.06", "8.25"]


def test_a_cell_under_five_flats_is_neither_printed_nor_priced(tmp_path):
    flats = town(400)
    flats["bath"] = ((flats.location != 3) & (flats.bath == 1)) | flats.index.isin(flats.index[flats.location == 3][:4])
    table = stages_of(tmp_path, flats, model={"form": "table"}, tables={"cells": ["location", "bath"]}).guide
    assert json.loads(table.to_json())["base"]["counts"][-1] == [None]
    with pytest.raises(GuidebuilderError, match="prints no value"):
        table.assess(area=60, year=1970, location=3, bath=1)
    assert table.assess(area=60, year=1970, location=3, bath=0, balcony=1).unpriced == ("balcony",)


@pytest.mark.parametrize(("cases", "thin"), [(29, True), (30, False)])
def test_a_surcharge_is_thin_by_its_cases(tmp_path, cases, thin):
    priced = stages_of(tmp_path, town(1500).assign(bath=lambda f: f.index < cases)).guide
    flat = {"area": 70, "year": 1970, "location": 1, "balcony": 0}
    assert (priced.assess(flat, bath=1).thin, priced.assess(flat, bath=0).thin) == (thin, False)


def test_a_base_cell_is_thin_by_its_standard_error_and_not_by_its_count(tmp_path):
    sound = stages_of(tmp_path, town(1500)).guide.base
    assert (np.prod(sound.shape) > 1500 / 30, sound.thin) == (True, ())

    flats = town(60)
    linear = dict.fromkeys(FEATURES) | {"area": {"kind": "linear", "classes": [25, 40, 60, 100, 115, 130]}}
    means = flats.area.groupby(pd.cut(flats.area, [25, 40, 60, 100, 115, 131], right=False)).mean()
    residuals = flats.rent - np.polyval(np.polyfit(flats.area, flats.rent, 1), flats.area)
    errors = np.sqrt(residuals @ residuals / 58 * (1 / 60 + (means - flats.area.mean()) ** 2 / (59 * flats.area.var())))
    for limit in errors / flats.rent.mean() * 1.001:
        settings = {"features": linear, "model": {"errors": "classical"}, "tables": {"thin_error": limit}}
        expected = np.flatnonzero(errors / flats.rent.mean() > limit).tolist()
        assert [row for (row,) in stages_of(tmp_path, flats, **settings).guide.base.thin] == expected


def test_a_span_by_group_follows_the_scatter_and_needs_thirty_flats(tmp_path):
    flats = town(3000, noise=0.001)
    flats["rent"] += np.random.default_rng(0).normal(0, 0.5 + 0.5 * flats.bath)
    stages = stages_of(tmp_path, flats, tables={"span_by": "bath"})
    assert list(map(float, stages.guide.span.upper.values[0])) == pytest.approx(
        [0.484, 0.967], abs=0.06
    )  # normal quantile
    assert all(group.coverage == pytest.approx(2 / 3, abs=0.05) for group in stages.validation.groups)
    assert "a span needs 30" in refusal(
        tmp_path, town().assign(bath=lambda f: f.index < 29), tables={"span_by": "bath"}
    )


@pytest.mark.parametrize(
    ("name", "extremes", "limits"),
    [("area", (18.3, 141.37), (18, 142)), ("year", (1873, 2023), (1873, 2023)), ("rooms", (1, 7), (1, 7))],
)
def test_the_tables_end_where_the_sample_does(tmp_path, name, extremes, limits):
    survey = town().assign(rooms=lambda f: 2 + f.index % 4)
    survey.loc[:1, name] = extremes
    stages = stages_of(tmp_path, survey, features={"rooms": {"kind": "spline"}})
    axis, smooth = stages.guide.limits[name], stages.model_summary.smooths[name]
    assert (axis.starts[0], axis.end) == (smooth.curve.x[0], smooth.curve.x[-1]) == limits
    assert smooth.flats[0].start <= limits[0] < limits[1] <= smooth.flats[-1].end
