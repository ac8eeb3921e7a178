"""Selection, extra-legal features, checks by group, second opinions and sensitivity."""

import json
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from support import FEATURES, REFERENCE, reference_flats, stages_of, town, write_study

from guidebuilder.evidence.opinions import statsmodels_opinion
from guidebuilder.tabulate import estimation

NOISE = {f"noise{number}": {"kind": "flag"} for number in range(4)}


def with_noise(flats):
    random = np.random.default_rng(9)
    return flats.assign(**{name: random.integers(0, 2, len(flats)) for name in NOISE})


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_selection_agrees_with_step_in_r(tmp_path, criterion):
    flats = reference_flats().assign(odd=lambda f: f.landlord % 2, third=lambda f: f.landlord % 3 == 0)
    features = {name: {"kind": "linear"} for name in ("area", "year", "storey")}
    features |= {"odd": {"kind": "flag"}, "third": {"kind": "flag"}}
    chosen = stages_of(tmp_path, flats, features=features, selection={"criterion": criterion}).guide.questions
    names = {"I(landlord%%2)": "odd", "I(landlord%%3 == 0)": "third"}
    assert set(chosen) == {names.get(term, term) for term in REFERENCE[criterion]}


@pytest.mark.parametrize("criterion", ["bic", "significance"])
def test_each_rejection_is_recorded_with_its_reason(tmp_path, criterion):
    flats = with_noise(town(1500)).assign(rare=lambda f: f.index < 3, scarce=lambda f: f.index % 60 == 0)
    features = NOISE | {"rare": {"kind": "flag"}, "scarce": {"kind": "flag"}, "balcony": {"kind": "flag", "sign": "-"}}
    settings = {"criterion": criterion, "forced": "noise0", "resamples": 20}
    model = {"interactions": [["noise1", "bath"]], "significance": 0.002}
    stages = stages_of(tmp_path, flats, features=features, selection=settings, model=model)
    record = stages.part("selection")
    steps = {step.effect: (step.reason, step.figure) for step in record.steps}
    assert (steps["rare"], steps["scarce"], steps["balcony"]) == (("cases", None), ("cases", 25), ("sign", None))
    assert list(steps).index("noise1:bath") < list(steps).index("noise1")
    assert list(stages.guide.questions) == ["area", "year", "location", "bath", "noise0"]
    assert set(stages.guide.unpriced) == set(steps) - {"noise1:bath"}
    assert (record.candidates["bath"].frequency, record.candidates["noise0"].outcome) == (1, "forced")
    assert record.candidates["noise2"].frequency < 0.5


def test_validation_repeats_the_selection_in_each_fold(tmp_path, monkeypatch):
    sizes, select = [], estimation.select
    monkeypatch.setattr(estimation, "select", lambda flats, *rest: sizes.append(len(flats)) or select(flats, *rest))
    stages = stages_of(tmp_path, with_noise(town()), features=NOISE, selection={"criterion": "aic"})
    stages.part("validation")
    assert sorted(sizes) == [270] * 10 + [300]
    stages.part("benchmark")
    assert sizes.count(270) >= 20


def test_an_extra_legal_feature_is_never_priced_and_its_effect_is_reported(tmp_path):
    flats = town(3000, noise=0.3)
    flats["company"] = np.random.default_rng(1).random(3000) < 0.2 + 0.6 * flats.bath
    flats["rent"] -= 1.0 * flats.company
    stages = stages_of(tmp_path, flats, features={"company": {"kind": "flag", "legal": "extra-legal"}})
    assert stages.guide.tables == stages_of(tmp_path).guide.tables
    flat = {"area": 60, "year": 1980, "location": 1, "bath": 1, "balcony": 0}
    assert stages.guide.assess(flat, company=1).steps == stages.guide.assess(flat).steps
    assert "company" not in stages.part("benchmark").models["linear"].by_feature
    report = stages.part("sensitivity")
    changes = dict(
        zip((s.label for s in report.surcharges), report.variants["extra_legal_at_mean"].surcharges, strict=True)
    )
    assert changes["Gehobenes Bad: ja"] == pytest.approx(0.6, abs=0.04)  # what the bath had picked up from it
    assert report.variants["extra_legal_at_mean"].mean_rent == pytest.approx(0, abs=1e-6)


def test_an_extra_legal_feature_informs_selection_and_outliers(tmp_path):
    flats = town(2000, noise=0.3)
    flats["company"] = np.random.default_rng(1).random(2000) < 0.01 + 0.03 * (flats.index % 2)
    flats = flats.assign(proxy=flats.company | (flats.index % 50 == 0), rent=flats.rent - 2.5 * flats.company)
    settings = {"selection": {"criterion": "bic"}, "features": {"proxy": {"kind": "flag"}}}
    assert "proxy" in stages_of(tmp_path, flats, **settings).guide.questions
    assert stages_of(tmp_path).sample.flagged.sum() > 30
    settings["features"]["company"] = {"kind": "flag", "legal": "extra-legal"}
    informed = stages_of(tmp_path, **settings)
    assert ("proxy" in informed.guide.questions, informed.sample.flagged.sum() < 5) == (False, True)


def test_a_group_that_the_guide_misprices_is_found(tmp_path):
    flats = town(1500)
    assert not any(group.significant for group in stages_of(tmp_path, flats).part("bias"))
    stages = stages_of(tmp_path, features={"year": FEATURES["year"] | {"kind": "linear"}})
    biased = [group for group in stages.part("bias") if group.significant]
    assert {group.feature for group in biased} == {"year"}
    oldest = stages.sample.flats["year"] <= int(biased[0].label[-4:])
    assert biased[0].bias == pytest.approx((stages.sample.flats.rent - stages.estimation.printed())[oldest].mean())


def test_diagnostics_against_mgcv_and_their_definitions(tmp_path):
    flats = reference_flats()
    checks = stages_of(tmp_path, flats).part("diagnostics")
    assert list(checks.concurvity.values()) == pytest.approx(REFERENCE["concurvity"], abs=1e-6)
    assert checks.unequal_variance_p < 0.01 < stages_of(tmp_path, town(600)).part("diagnostics").unequal_variance_p
    flats["twin"] = np.where(flats.index % 20, flats.bath, 1 - flats.bath)
    pair = dict.fromkeys(FEATURES) | {"bath": {"kind": "flag"}, "twin": {"kind": "flag"}}
    inflation = stages_of(tmp_path, flats, features=pair).part("diagnostics").inflation
    assert inflation["twin"] == pytest.approx(1 / (1 - flats.bath.corr(flats.twin) ** 2))


def test_the_largest_jump_and_the_lowest_rent_equal_a_search(tmp_path):
    stages = stages_of(tmp_path, town())
    summary, guide = stages.part("tables"), stages.guide
    rows = guide.base.values
    steps = [abs(a - b) for above, below in pairwise(rows) for a, b in zip(above, below, strict=True)]
    assert summary.jumps[0].size == float(max(steps))
    areas, years = (axis.starts for axis in guide.base.axes)
    lowest = min(guide.assess(area=a, year=y, location=1, bath=0, balcony=0).lower for a in areas for y in years)
    assert summary.lowest_bound == float(lowest)


def test_the_lowest_rent_pairs_each_span_with_its_own_surcharge(tmp_path):
    flats = town(900)
    flats["rent"] += (flats.location == 3) * np.resize([-2, 0, 2], len(flats))  # the dearest has the widest span
    stages = stages_of(tmp_path, flats, tables={"span_by": "location"})
    guide = stages.guide
    cases = product(*(axis.starts for axis in guide.base.axes), (1, 2, 3))
    lowest = min(guide.assess(area=a, year=y, location=at, bath=0, balcony=0).lower for a, y, at in cases)
    assert stages.table_summary.lowest_bound == float(lowest)


def test_second_opinions_agree_and_would_notice_a_wrong_fit(tmp_path):
    stages = stages_of(tmp_path, reference_flats(), weights={"column": "weight"})
    opinions = stages.part("second_opinions")
    assert 0 < opinions["pygam"].rms_cents < 5
    assert opinions["pygam"].curve in ("area", "year")
    fit = stages.estimation.fit
    wrong = replace(fit.stages[0], coefficients=fit.stages[0].coefficients + 0.03 * np.eye(len(fit.edf))[-1])
    assert statsmodels_opinion(replace(fit, stages=(wrong,))).largest_cents == pytest.approx(3, abs=1e-3)


def test_each_variant_equals_the_study_that_it_stands_for(tmp_path):
    flats = reference_flats()
    flats.loc[:5, "rent"] += 9
    own = {"weights": {"column": "weight"}, "survey": {"landlord": "landlord"}}
    rule = {"outliers": {"remove_above": 5, "reason": "Regel"}}
    stages = stages_of(tmp_path, flats, **own, **rule)
    report, kept = stages.part("sensitivity"), flats.iloc[np.sort(stages.sample.rows)]
    knots = {name: FEATURES[name] | {"knots": 20} for name in ("area", "year")}
    studies = {
        "with_outliers": (flats, own),
        "without_weights": (kept, {}),
        "without_landlord_1": (kept[kept.landlord != kept.landlord.mode()[0]], own),
        "twice_the_knots": (kept, own | {"features": knots}),
        "factors": (kept, own | {"model": {"form": "factors"}}),
    }
    sample = stages.sample.flats
    for name, (table, settings) in studies.items():
        other = stages_of(tmp_path, table, **settings)
        change = other.estimation.predict(sample.answers) - stages.estimation.fit.fitted
        assert report.variants[name].mean_rent == pytest.approx(np.average(change, weights=sample.weights), abs=1e-5), (
            name
        )
        if name != "factors":
            bath = (
                other.model_summary.coefficients["bath"].estimate - stages.model_summary.coefficients["bath"].estimate
            )
            assert report.variants[name].surcharges[2] == pytest.approx(bath, abs=1e-5), name


def test_forms_side_by_side_favour_the_true_one(tmp_path, run):
    flats = town(1500, noise=0.2)
    flats["rent"] *= 1 + 0.5 * flats.bath + 0.3 * flats.balcony
    study = write_study(tmp_path, flats)
    forms = json.loads(run("fit", study, "--forms", "--json").out)["forms"]
    assert max(forms["percent"]["rmse"], forms["factors"]["rmse"]) < forms["additive"]["rmse"] < forms["table"]["rmse"]
    assert "held-out" in run("fit", study, "--forms").out


def test_a_flag_that_one_landlord_alone_has_stops_no_fold(tmp_path):
    flats = reference_flats().assign(sauna=lambda f: f.landlord == 1)
    settings = {"survey": {"landlord": "landlord"}, "features": {"sauna": {"kind": "flag"}}}
    results = stages_of(
        tmp_path, flats, **settings, selection={"criterion": "aic", "forced": "sauna", "resamples": 5}
    ).results()
    assert (results.benchmark.failed, results.model.coefficients["sauna"].p_value > 0.05) == ({}, True)
    assert results.sensitivity.variants["without_landlord_1"].mean_rent is None


def test_a_level_that_covers_part_of_the_range_gets_a_curve(tmp_path):
    flats = town(2000, noise=0.3).assign(new=lambda f: (f.year > 2000) & (f.index % 2 == 0))
    flats["rent"] += flats.new * (flats.year - 2000) / 10
    stages = stages_of(tmp_path, flats, features={"new": {"kind": "flag"}}, model={"interactions": [["year", "new"]]})
    flat = {"area": 60, "location": 1, "bath": 0, "balcony": 0, "year": 2015}
    with_it, without = (stages.guide.assess(flat, new=new).rent_per_m2 for new in (1, 0))
    assert float(with_it - without) == pytest.approx(1.5, abs=0.25)


def test_no_variant_gives_away_a_single_rent(tmp_path):
    flats = town(noise=0.3)
    flats.loc[0, "rent"] += 6
    assert stages_of(tmp_path, flats).sample.flagged.sum() < 5
    variant = stages_of(tmp_path).part("sensitivity").variants["without_flagged"]
    assert (variant.flats_changed, variant.cell, variant.surcharges) == (None, None, ())
    assert variant.worst_cell == round(abs(variant.worst_cell), 2)
    assert stages_of(tmp_path, model={"form": "table"}).part("sensitivity").variants["without_flagged"].worst_cell == 0
