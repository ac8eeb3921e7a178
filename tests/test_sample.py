"""Exclusions, outliers, slips and weights."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import (
    FEATURES,
    REFERENCE,
    SHARED,
    edited,
    needs_shared,
    reference_flats,
    refusal,
    stages_of,
    town,
    true_rent,
    write_study,
)

from guidebuilder import law
from guidebuilder.demo import truth
from guidebuilder.demo.run import write_inputs
from guidebuilder.pipeline.stages import Stages


def excluded(stages):
    """The kind of each exclusion, by the row in the file."""
    return {int(row): stage.kind for stage in stages.sample.stages for row in stages.survey.row_of[stage.rows]}


def flagged(stages):
    return set(stages.survey.row_of[stages.sample.flagged].tolist())


def test_six_year_rule_on_both_sides_of_each_boundary(tmp_path):
    flats = edited(
        town().assign(start="01.01.2024", change=""),
        start={
            2: "01.05.2020",
            3: "30.04.2020",
            4: "01.01.1990",
            5: "01.01.1990",
            6: "01.05.2026",
            7: "02.05.2026",
            8: "",
        },
        change={4: "01.05.2020", 5: "30.04.2020", 9: "02.05.2026"},
    )
    stages = stages_of(tmp_path, flats, survey={"tenancy_start": "start", "last_change": "change"})
    assert excluded(stages) == {3: "too_old", 5: "too_old", 7: "too_new", 8: "incomplete", 9: "too_new"}
    assert [(group.label, group.count) for group in stages.sample_summary.tenancies] == [
        ("new", 294),
        ("changed", None),
    ]
    assert law.lookback_start(date(2024, 2, 29)) == date(2018, 2, 28)


def test_duplicates_go_by_identifier_and_not_by_answers(tmp_path):
    flats = town().assign(id=lambda f: f.index)
    again = pd.concat([flats, flats[:1], flats[1:2].assign(id=900)], ignore_index=True)
    assert excluded(stages_of(tmp_path, again, survey={"id": "id"})) == {302: "duplicate"}
    conflict = edited(again, rent={302: 9.99})
    assert "rows 2 and 302: responses with the same identifier" in refusal(tmp_path, conflict, survey={"id": "id"})
    assert excluded(stages_of(tmp_path, survey={"id": "id", "duplicates": "keep-last"})) == {2: "duplicate"}


@pytest.mark.parametrize("seed", range(8))
def test_each_row_is_used_or_has_the_first_reason_that_applies(tmp_path, seed):
    random = np.random.default_rng(seed)
    flats = town(400, seed).assign(bound=random.random(400) < 0.1, use=random.choice(["a", "a", "a", "b"], 400))
    flats = flats.mask(random.random(flats.shape) < 0.02)
    rules = [
        {"when": "area > 120", "reason": "Regel", "kind": "plausibility"},
        {"when": 'use == "b"', "reason": "Andere Regel"},
    ]
    stages = stages_of(tmp_path, flats, survey={"price_bound": "bound"}, exclude=rules)
    tests = [flats.use == "b", flats.bound.eq(True), flats.area > 120, flats.isna().any(axis=1)]
    reasons = np.select(tests, ["scope", "price_bound", "plausibility", "incomplete"], "")
    assert excluded(stages) == {row + 2: reason for row, reason in enumerate(reasons) if reason}
    assert sorted(stages.sample.rows) == np.flatnonzero(reasons == "").tolist()


def test_a_missing_answer_is_no_only_where_the_study_says_so(tmp_path):
    flats = edited(town(), bath={2: "", 3: "k.A."})
    assert excluded(stages_of(tmp_path, flats, survey={"missing": "k.A."})) == {2: "incomplete", 3: "incomplete"}
    stages = stages_of(tmp_path, survey={"missing": "k.A."}, columns={"bath": {"blank": False}})
    assert excluded(stages) == {3: "incomplete"}
    assert stages.sample.flats["bath"][stages.sample.rows == 0] == 0


def test_imputation_is_counted_and_redone_in_each_fold(tmp_path):
    flats = town()
    flats.loc[:39, "year"] = None
    stages = stages_of(tmp_path, flats, features={"year": FEATURES["year"] | {"impute": "median"}})
    assert stages.sample_summary.imputed == {"year": 40}
    assert set(stages.sample.flats["year"][stages.sample.rows < 40]) == {flats.year.median()}
    medians = set()
    for training, test in stages.sample.flats.folds(5, 1):
        medians.add(median := np.median(training["year"][~training.imputed[1]]))
        assert {*test["year"][test.imputed[1]], *training["year"][training.imputed[1]]} == {median}
    assert len(medians) > 1


def test_a_look_up_must_know_every_flat_that_is_in_scope(tmp_path):
    flats = town().assign(district=lambda f: f.location.map({1: "Nord", 2: "süd", 3: "07"})).drop(columns="location")
    (tmp_path / "zones.csv").write_text("Bezirk;Lage\nNORD;mittel\nSüd;2\n7;schön\n", encoding="utf-8")
    lookup = {"location": {"file": "zones.csv", "by": "district", "key": "Bezirk", "value": "Lage"}}
    assert stages_of(tmp_path, flats, lookups=lookup).guide == stages_of(tmp_path, town()).guide
    assert 'row 5: zones.csv does not list "umland"' in refusal(
        tmp_path, edited(flats, district={5: "Umland"}), lookups=lookup
    )
    rules = [{"when": 'district in ["Umland", "Nrod"]', "reason": "Regel"}]
    stages = stages_of(tmp_path, lookups=lookup, exclude=rules)
    assert excluded(stages) == {5: "scope"}
    assert 'No row answers "nrod" for district. Did you mean "nord"?' in stages.sample.values.notices()


def test_outliers_are_judged_against_the_flat_and_kept_by_default(tmp_path):
    flats = town(600, noise=0.25)
    cheapest, dearest = true_rent(flats).idxmin(), true_rent(flats).idxmax()
    flats.loc[cheapest, "rent"] = flats.rent.median()  # ordinary for the town, but not for this flat
    stages = stages_of(tmp_path, flats)
    assert (cheapest + 2 in flagged(stages), dearest + 2 in flagged(stages), excluded(stages)) == (True, False, {})
    rule = {"remove_above": 5, "reason": "geprüft"}
    assert excluded(stages_of(tmp_path, outliers=rule)) == {cheapest + 2: "outlier"}
    keep = [{"rows": [int(cheapest) + 2], "action": "keep", "reason": "stimmt"}]
    assert excluded(stages_of(tmp_path, outliers=rule, decisions=keep)) == {}


def test_many_outliers_do_not_hide_each_other(tmp_path):
    flats = town(600, noise=0.5)
    flats.loc[:59, "rent"] += 6
    assert flagged(stages_of(tmp_path, flats)) >= set(range(2, 62))


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("rent", 950),
        ("rent", 0.09),
        ("rent", 0),
        ("area", 6500),
        ("area", 6.5),
        ("year", 198),
        ("year", 19800),
        ("year", 2027),
    ],
)
def test_a_slip_stops_the_run_and_its_advice_works(tmp_path, column, value):
    message = refusal(tmp_path, edited(town(), **{column: {17: value}}))
    assert f'column "{column}", row 17:' in message
    with (tmp_path / "study.toml").open("a", encoding="utf-8") as study:
        study.write(message[message.index("[[decisions]]") :])
    assert Stages.from_files(tmp_path / "study.toml").guide == stages_of(tmp_path, town().drop(15)).guide


def test_a_slip_can_be_kept_but_a_rent_of_zero_cannot(tmp_path):
    keep = [{"rows": 17, "action": "keep", "reason": "Schloss"}]
    assert 17 in flagged(stages_of(tmp_path, edited(town(), area={17: 450}), decisions=keep))
    assert "must be above zero" in refusal(tmp_path, edited(town(), rent={17: 0}), decisions=keep)


def test_monthly_rents_taken_for_rents_per_square_metre_are_refused(tmp_path):
    assert "cannot be right" in refusal(tmp_path, town().assign(rent=lambda f: f.rent * f.area))


@needs_shared
def test_real_extremes_in_munich_are_only_flagged(tmp_path):
    flats = pd.read_csv(SHARED / "munich-1999.csv")
    flats.loc[100, "area"] = 300
    flats.to_csv(tmp_path / "s.csv", index=False)
    stages = Stages.from_files(SHARED / "munich-1999.toml", tmp_path / "s.csv")
    assert excluded(stages) == {}
    assert flagged(stages) >= {102, flats.rentsqm.idxmin() + 2}


def test_an_amount_needs_five_flats(tmp_path):
    assert "4 flats in the sample answer with yes" in refusal(tmp_path, town().assign(bath=lambda f: f.index < 4))
    assert stages_of(tmp_path, town().assign(bath=lambda f: f.index < 5)).guide


@pytest.mark.parametrize(("trim", "expected"), [({}, "raked"), ({"trim": 2}, "trimmed")])
def test_raking_and_trimming_agree_with_r(tmp_path, trim, expected):
    margins = {"location": {"mittel": 30, "2": 40, "schön": 30}, "bath": {"nein": 0.65, "ja": 0.35}}
    sample = stages_of(tmp_path, reference_flats(), weights={"column": "weight", "margins": margins, **trim}).sample
    assert_allclose(sample.flats.weights[np.argsort(sample.rows)][:40], REFERENCE[expected], atol=1e-8)


def test_strata_weights_and_their_summary_by_hand(tmp_path):
    flats = town().assign(stratum=["a"] * 200 + ["b"] * 100)
    strata = {"strata": {"stratum": {"a": 1000, "b": 2000}}}
    summary = stages_of(tmp_path, flats, weights=strata, survey={"contacted": 1200}).sample_summary
    assert summary.effective_size == pytest.approx(200)  # weights 0.5 and 2: 300² / (50 + 400)
    first = summary.margins[0].groups[0]
    assert (first.population, first.unweighted, first.weighted) == pytest.approx((1 / 3, 2 / 3, 1 / 3))
    assert summary.response_rate == 0.25
    assert "No flat in the sample has" in refusal(tmp_path, weights={"strata": {"stratum": {"a": 1, "b": 1, "c": 1}}})


def test_margins_that_contradict_each_other_are_refused(tmp_path):
    margins = {"bath": {"0": 50, "1": 50}, "twin": {"0": 20, "1": 80}}
    assert "No weights match" in refusal(tmp_path, town().assign(twin=lambda f: f.bath), weights={"margins": margins})


def test_shuffling_the_rows_changes_no_published_byte(tmp_path):
    def published(flats):
        settings = {"weights": {"column": "weight"}, "survey": {"landlord": "landlord"}, "benchmark": {"folds": 3}}
        stages = stages_of(tmp_path, flats, **settings)
        return stages.guide.to_json(), stages.results().to_json()

    first = published(reference_flats())
    for seed in range(3):
        assert published(reference_flats().sample(frac=1, random_state=seed)) == first


def test_musterstadt_gives_back_its_true_effects(tmp_path):
    stages = Stages.from_files(write_inputs(tmp_path))
    assert (len(stages.study.features), round(stages.sample_summary.n_used, -3)) == (19, 3000)
    model = stages.model_summary
    for name, amount in truth.AMOUNTS.items():
        assert abs(model.coefficients[name].estimate - amount) < 3.5 * model.coefficients[name].std_error, name
    for name, effect in (("flaeche", truth.area_effect), ("baujahr", truth.year_effect)):
        curve = model.smooths[name].curve
        true = effect(np.array(curve.x)) - effect(stages.sample.flats[name]).mean()
        assert (np.abs(curve.effect - true) < curve.margin).all()


@pytest.mark.parametrize("share", [0.02, 0.15, 0.4])
@pytest.mark.parametrize(("column", "value"), [("year", 0), ("year", 72), ("year", 9999), ("rooms", 99)])
def test_a_code_for_unknown_stops_the_run_however_many_rows_have_it(tmp_path, column, value, share):
    flats = town().assign(rooms=lambda f: f.area // 25)
    flats.loc[: share * 300, column] = value
    assert f'column "{column}", rows 2, 3' in refusal(tmp_path, flats, features={"rooms": {"kind": "linear"}})


@pytest.mark.parametrize("seed", range(5))
def test_a_skewed_or_mostly_zero_feature_is_no_slip(tmp_path, seed):
    random = np.random.default_rng(seed)
    flats = town().assign(
        land=random.lognormal(7.2, 0.8, 300), garden=random.uniform(8, 90, 300) * (random.random(300) < 0.2)
    )
    guide = stages_of(tmp_path, flats, features={"land": {"kind": "linear"}, "garden": {"kind": "linear"}}).guide
    assert guide.questions["land"].kind == "number"


def test_an_answer_that_nearly_matches_a_rule_is_pointed_out(tmp_path, run):
    flats = town().assign(kind=["netto", "brutto", "Bruttokalt"] * 100, paid=town().rent)
    study = write_study(
        tmp_path, flats, derived={"net": 'paid - (2 if kind == "brutto" else 0)'}, survey={"rent_per_m2": "net"}
    )
    for command in ("check", "fit"):
        assert 'Some rows answer "bruttokalt" for kind' in run(command, study).out
    edited(flats, kind={5: "k.A."}).to_csv(tmp_path / "survey.csv", index=False)
    assert 'row 5: "k.A." stands for no answer' in run("check", study).err
