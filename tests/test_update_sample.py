"""Updates by a new sample against known truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import FEATURES, stages_of, town, true_rent, write_study
from test_typed_guides import example
from updates import adjusted, exact, later, statuses, texts

from guidebuilder import Guide, GuidebuilderError


@pytest.fixture(scope="module")
def exact_guide(tmp_path_factory):
    """From so many flats, and so little noise, that it is the truth to about a cent."""
    folder = tmp_path_factory.mktemp("exact")
    (folder / "guide.json").write_bytes(stages_of(folder, town(4000, noise=0.1)).guide.to_json())
    return folder / "guide.json"


def sampled(folder, previous, flats, sample=None, **sections):
    write_study(folder, flats, **{"guide": {"reference_date": "2028-05-01"}} | sections)
    return adjusted(folder, previous, sample={"study": "study.toml"} | (sample or {}))


def test_a_sample_of_better_flats_gives_the_true_rise(exact_guide, tmp_path):
    flats = later(1500, 1, 1.07)
    flats = flats[(flats.location > 1) | (flats.index % 8 == 0)]
    adjustment = sampled(tmp_path, exact_guide, flats)
    market = adjustment.market
    assert market.lower < 1.07 < market.upper < market.lower + 0.012
    assert market.mean_rent / true_rent(town(4000)).mean() > 1.09  # what comparing mean rents would have said
    assert adjustment.guide.base.values[0][0] == exact(adjustment.previous.base.values[0][0], 1, market.factor)
    assert [statuses(adjustment)[key] for key in ("groups", "simplification", "size")] == ["met", "missing", "missing"]
    assert (
        "Begründung der vereinfachenden Annahmen (§ 23 Abs. 3 MsV): Hierzu liegt keine"
        in texts(adjustment).justification
    )


def test_the_factor_is_the_weighted_ratio_of_the_flats_that_the_guide_covers(exact_guide, tmp_path):
    flats = later(200, 2, 1.05).assign(w=lambda flats: 1 + flats.index % 3)
    flats.loc[:5, "year"] = 2027
    guide = Guide.load(exact_guide)
    inside = flats[flats.year < 2021]
    rents = [float(guide.assess(row[list(FEATURES)].to_dict()).rent_per_m2) for _, row in inside.iterrows()]
    reasons = {"simplification_reason": "Gleichlauf <b>erwartet</b>", "size_reason": "Ein Faktor genügt."}
    adjustment = sampled(tmp_path, exact_guide, flats, reasons, weights={"column": "w"})
    assert adjustment.market.ratio == pytest.approx(inside.w @ inside.rent / (inside.w @ rents), rel=1e-9)
    summary = adjustment.results.sample
    assert (summary.n_read, summary.n_used, summary.excluded[-1].count) == (200, 194, 6)
    assert "Gleichlauf <b>erwartet</b>" in texts(adjustment).justification
    assert statuses(adjustment)["size"] == "declared"


def test_a_group_that_rose_faster_is_named(exact_guide, tmp_path):
    flats = later(600, 3, 1.04)
    flats.loc[flats.location == 3, "rent"] = (flats.rent * 1.06).round(2)
    adjustment = sampled(tmp_path, exact_guide, flats)
    group = next(group for group in adjustment.market.groups if group.label == "Wohnlage: schön")
    assert (group.differs, group.lower < 1.04 * 1.06 < group.upper) == (True, True)
    assert statuses(adjustment)["groups"] == "not_met"


@pytest.mark.parametrize(("centre", "truth"), [("mean", 1.05 * np.exp(0.2**2 / 2)), ("median", 1.05)])
def test_intervals_and_group_tests_keep_their_level(exact_guide, tmp_path, centre, truth):
    priced, random = sampled(tmp_path, exact_guide, later(300, 4, 1.05)).priced, np.random.default_rng(5)
    covered = alarms = 0
    for _ in range(200):
        rents = priced.rents * 1.05 * random.lognormal(0, 0.2, len(priced.rents))
        flats = replace(priced.sample.flats, rent=rents)
        market = replace(priced, sample=replace(priced.sample, flats=flats)).market(centre)
        covered += market.lower < truth < market.upper
        alarms += any(group.differs for group in market.groups)
    assert 182 <= covered <= 198  # 95 % of 200, within 2.6 standard deviations
    assert alarms <= 18


def test_a_typed_in_table_of_medians_is_not_raised_by_skewed_rents(tmp_path):
    guide, random = Guide.load(example("spannenberg")), np.random.default_rng(9)
    flags = [name for name, question in guide.questions.items() if question.kind == "flag"]
    flats = pd.DataFrame(random.integers(0, 2, (600, len(flags))), columns=flags).assign(
        area=random.integers(30, 120, 600),
        baujahr=random.integers(1900, 2024, 600),
        lage=random.choice(["einfach", "mittel", "gut"], 600),
    )
    answers = flats.rename(columns={"area": "flaeche"}).to_dict("records")
    printed = np.array([float(guide.assess(flat).rent_per_m2) for flat in answers])
    # A third of the rents 5 % below the rise of 4 %, a third on it, and a third 30 % above.
    flats["rent"] = (printed * 1.04 * np.resize([0.95, 1, 1.3], 600)).round(2)
    features = dict.fromkeys(FEATURES) | {name: {"kind": "flag"} for name in flags}
    features |= {"area": {"kind": "linear"}, "baujahr": {"kind": "linear"}}
    features |= {"lage": {"kind": "category", "levels": {level: level for level in guide.questions["lage"].levels}}}
    study = {"features": features, "guide": {"municipality": "Spannenberg", "reference_date": "2027-09-01"}}
    with pytest.raises(GuidebuilderError, match=r"set sample\.centre"):
        sampled(tmp_path, example("spannenberg"), flats, **study)
    adjustment = sampled(tmp_path, example("spannenberg"), flats, {"centre": "median"}, **study)
    assert adjustment.market.ratio == pytest.approx(1.04, abs=0.0005)
    assert "Median der Verhältnisse, gerundet 1,0" in texts(adjustment).justification


def test_levels_are_matched_by_label_when_a_survey_numbers_them_anew(exact_guide, tmp_path):
    flats = later(200, 6, 1.05)
    levels = FEATURES["location"] | {"levels": {"3": "mittel", "2": "gut", "1": "schön"}}
    anew = sampled(tmp_path, exact_guide, flats.assign(location=4 - flats.location), features={"location": levels})
    assert anew.market.ratio == pytest.approx(sampled(tmp_path, exact_guide, flats).market.ratio, rel=1e-9)


@pytest.mark.parametrize(
    ("rise", "sections", "message"),
    [
        (1.7, {}, "net cold rents"),
        (1.05, {"features": {"bath": None}}, "The guide asks for bath"),
        (1.05, {"guide": {"reference_date": "2028-05-01", "municipality": "Anderswo"}}, "the study is not for"),
        (1.05, {"publication": {"published": "2026-12-01"}}, "Move it to this file"),
        (1.05, {"derived": {"huge": "area + 200"}, "survey": {"area": "huge"}}, "first refusal: area .* is outside"),
    ],
)
def test_samples_that_are_refused(exact_guide, tmp_path, rise, sections, message):
    with pytest.raises(GuidebuilderError, match=message):
        sampled(tmp_path, exact_guide, later(200, 7, rise), **sections).guide  # noqa: B018
