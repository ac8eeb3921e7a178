"""Updates against hand calculations and known truth, each deadline at both sides, and forged archives."""

import hashlib
import io
import json
import re
import shutil
import tomllib
from dataclasses import replace
from datetime import date
from decimal import Decimal
from fractions import Fraction
from html import unescape
from math import floor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tomli_w
from programs import verapdf_faults
from support import FEATURES, stages_of, town, true_rent, write_study
from test_guide import GUIDE
from test_typed_guides import TOWNS, example

import guidebuilder
from guidebuilder import Guide, GuidebuilderError
from guidebuilder.audit.update import expected_of_update
from guidebuilder.pipeline.adjustment import Adjustment
from guidebuilder.pipeline.update import papers_of
from guidebuilder.report.companions import companions
from guidebuilder.report.document import to_pdfs
from guidebuilder.report.workbook import tables_xlsx
from guidebuilder.seal import archive
from guidebuilder.seal.signatures import sign_pdf


def index(old="2026-05", new="2028-05", values=(120.0, 126.0), bases=(2020, 2020)):
    points = zip(("old", "new"), (old, new), values, bases, strict=True)
    return {name: {"month": month, "value": value, "base": base} for name, month, value, base in points}


def write(folder, **settings):
    (folder / "update.toml").write_text(tomli_w.dumps({"format": 1, **settings}), encoding="utf-8")
    return folder / "update.toml"


def saved(folder, **changes):
    (folder / "guide.json").write_text(json.dumps(GUIDE | {"reference_date": "2026-05-01"} | changes))
    return folder / "guide.json"


def adjusted(folder, guide=None, **settings):
    """Computed from the frozen inputs, as `update` does, but with no PDF."""
    settings = settings if "sample" in settings else {"index": index()} | settings
    return Adjustment.from_frozen(Adjustment.from_files(guide or saved(folder), write(folder, **settings)).frozen())


def of_town(folder, name, values=(120.0, 126.0)):
    day = Guide.load(example(name)).reference_date
    return adjusted(folder, example(name), index=index(f"{day:%Y-%m}", f"{day.year + 2}-{day:%m}", values))


def texts(adjustment):
    documents = papers_of(adjustment, adjustment.guide, adjustment.results).documents({}, False)
    bodies = {name: document.html.partition("<body>")[2] for name, document in documents.items()}
    return SimpleNamespace(
        **{name[:-4]: " ".join(unescape(re.sub("<[^>]*>", " ", html)).split()) for name, html in bodies.items()}
    )


def statuses(adjustment):
    return {duty.key: duty.status for duty in adjustment.results.checklist}


@pytest.fixture(scope="module")
def updated(signed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("updated")
    (folder / "texte.md").write_text("# Vorwort\n\nEin <b>Stellplatz</b> kostet 30 € extra.\n\n# Modell\n\nWie bisher.")
    settings = write(folder, index=index(), publication={"texts": "texte.md", "valid_from": date(2028, 9, 1)})
    return guidebuilder.update(
        signed.built.folder / "public" / "guide.json", settings, folder / "out", signed.key, jobs=1
    )


def test_euros_are_scaled_and_rounded_once_by_hand_calculation(tmp_path):
    surcharges = [
        {"unit": unit, "values": [[value]]} for unit, value in (("euro", -0.1), ("percent", 7), ("factor", 1.1))
    ]
    base = GUIDE["base"] | {"values": [[8.1, 9.99], [None, 7.0]]}
    span = {"unit": "euro", "lower": {"values": [[-1.3]]}, "upper": {"values": [[1.25]]}}
    previous = saved(tmp_path, base=base, surcharges=surcharges, span=span, title="Mietspiegel 2026")
    guide = adjusted(tmp_path, previous).guide
    values = [str(value) for table in guide.all_tables for row in table.values for value in row]
    # × 1.05: 8.505, 10.4895, 7.35, −0.105, −1.365 and 1.3125
    assert values == ["8.51", "10.49", "None", "7.35", "-0.11", "7", "1.1", "-1.37", "1.31"]
    assert (guide.reference_date, guide.title) == (date(2028, 5, 1), "")
    assert guide.update.model_dump(mode="json") == {
        "survey_date": "2026-05-01",
        "method": "index",
        "factor": 1.05,
        "previous": hashlib.sha256(previous.read_bytes()).hexdigest(),
    }


def test_a_rounded_factor_moves_no_cent(tmp_path):
    # 8.10 × 111.4 ÷ 108.0 is 8.355 exactly, and 8.10 × 1.031481 is 8.354996.
    previous = saved(tmp_path, base=GUIDE["base"] | {"values": [[8.1, 8.1], [8.1, 8.1]]})
    assert adjusted(tmp_path, previous, index=index(values=(108, "111,4"))).guide.base.values[0][0] == Decimal("8.36")


@pytest.mark.parametrize(
    ("name", "rent"),
    [
        ("euroheim", "10.97"),  # 9.50 + 0.74 + 0.26 + 0.47
        ("prozentau", "8.80"),  # 9.03, and −2.5 % of it is −0.23
        ("faktorfurt", "7.68"),  # 7.35 × 1.045
        ("spannenberg", "7.25"),  # 7.77 − 40 % of (7.77 − 6.46)
    ],
)
def test_the_towns_own_examples_after_five_percent(tmp_path, name, rent):
    guide = of_town(tmp_path, name).guide
    (worked,) = tomllib.loads(example(name).read_text("utf-8"))["examples"]
    flags = {key: "no" for key, question in guide.questions.items() if question.kind == "flag"}
    assert str(guide.assess(flags | worked["answers"]).rent_per_m2) == rent


def exact(value, old, new):
    cents = floor(abs(Fraction(value)) * Fraction(new) / Fraction(old) * 100 + Fraction(1, 2))
    return Decimal(cents if value > 0 else -cents) / 100


@pytest.mark.parametrize("name", TOWNS)
def test_each_cell_is_the_exact_fraction_and_is_printed(tmp_path, name):
    old, new = (str(value / 10) for value in np.sort(np.random.default_rng(len(name)).integers(1100, 1300, 2)))
    adjustment = of_town(tmp_path, name, (old, new))
    printed, workbook = (
        texts(adjustment),
        pd.read_excel(io.BytesIO(tables_xlsx(adjustment.guide)), None, header=None, engine="openpyxl"),
    )
    in_workbook = {cell for sheet in workbook.values() for cell in sheet.to_numpy().flat}
    for before, after in zip(adjustment.previous.all_tables, adjustment.guide.all_tables, strict=True):
        assert f"{after.source}:" in printed.guide
        for cell in (cell for cell in before.cells() if before.at(cell) not in (None, before.unit == "factor")):
            assert after.at(cell) == (exact(before.at(cell), old, new) if before.in_euros else before.at(cell))
            assert float(after.at(cell)) in in_workbook
            assert f"{abs(after.at(cell)).normalize():f}".replace(".", ",") in printed.guide
            if before.in_euros:
                pair = (f"{abs(table.at(cell)):.2f}".replace(".", ",") for table in (after, before))
                assert re.search("{}[ *]+[+−]?{}".format(*pair), printed.justification)
    assert all(question.label in printed.guide for question in adjustment.guide.questions.values())


@pytest.mark.parametrize("language", ["de", "en"])
@pytest.mark.parametrize("form", ["additive", "percent", "factors", "table"])
def test_a_built_guide_of_each_form_is_updated(tmp_path, form, language):
    previous = stages_of(tmp_path, town(600), model={"form": form}, guide={"language": language}).guide
    (tmp_path / "old.json").write_bytes(previous.to_json())
    adjustment = adjusted(tmp_path, tmp_path / "old.json")
    flat = {"area": 65, "year": 1975, "location": 2, "bath": 1, "balcony": 0}
    flat = {name: flat[name] for name in previous.questions}
    before, after = previous.assess(flat), adjustment.guide.assess(flat)
    for figure in ("lower", "rent_per_m2", "upper"):
        assert float(getattr(after, figure)) == pytest.approx(1.05 * float(getattr(before, figure)), abs=0.025)
    printed = texts(adjustment)
    assert {"de": "um 5,00 % erhöht", "en": "raised by 5.00 %"}[language] in printed.guide
    assert previous.digest in printed.justification
    assert companions(adjustment.guide, adjustment.voice)["calculator.html"]


@pytest.mark.parametrize(
    ("rounding", "said"),
    [
        ({"at": "end", "mode": "down"}, "Only now cut the result off at the cent"),
        ({"at": "step", "mode": "up"}, "round each amount away from zero to the cent"),
        ({"at": "sum", "factor_decimals": 4}, "round the product half up to 4 decimals"),
    ],
)
def test_the_brochure_words_mixed_units_and_their_rounding(tmp_path, rounding, said):
    surcharges = [{"unit": unit, "values": [[value]]} for unit, value in (("percent", 1.125), ("factor", 1.0425))]
    previous = saved(tmp_path, language="en", surcharges=surcharges, rounding=rounding, percent_of="subtotal")
    printed = texts(adjusted(tmp_path, previous, title="<i>Rents</i> 2028")).guide
    assert all(words in printed for words in (said, "+1.125 %", "1.0425", "before this step", "<i>Rents</i> 2028"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"index": index(bases=(2020, 2025))}, "different bases, 2020 = 100 and 2025 = 100"),
        ({"index": index(bases=(2015, 2015))}, "2015 = 100 ended before 2028-05"),
        ({"index": index(values=(125.0, 106.1))}, "-15.1% in 24 months, which is not plausible"),
        ({"index": index(values=(125.0, 1301))}, "with one decimal"),
        ({"index": index(values=(125.0, 1.04))}, "with one decimal"),
        ({"index": index("2026-06", "2028-06")}, "Give the index of that month"),
        ({"index": index("2026-01", "2028-01")}, "at most 3 months before"),
        ({"index": index("2026-13")}, "should be a month"),
        ({"index": index(new="2026-05")}, "must lie after"),
        ({"index": index(new="2030-05")}, "has to be built anew"),
        ({"reference_date": date(2028, 7, 1)}, "24 months apart, but"),
        ({"publication": {"valid_from": date(2026, 12, 1)}}, "valid_from is before the new reference date"),
        ({"previous_published": date(2026, 4, 30)}, "previous_published must lie between"),
        ({"index": index(), "sample": {"study": "study.toml"}}, "and not both"),
    ],
)
def test_refusals(tmp_path, settings, message):
    with pytest.raises(GuidebuilderError, match=re.escape(message)):
        adjusted(tmp_path, **settings)


def test_index_values_may_be_typed_the_german_way_and_lag(tmp_path):
    typed = index("02/2026", date(2028, 2, 1), ("120,0", 126), ("2020=100", "2020 = 100"))
    assert adjusted(tmp_path, index=typed).guide == adjusted(tmp_path).guide


def test_the_manuals_example(tmp_path):
    manual = (Path(__file__).parents[1] / "docs" / "updating.md").read_text("utf-8")
    (tmp_path / "update.toml").write_text(manual.split("```toml")[1].split("```")[0], "utf-8")
    adjustment = Adjustment.from_files(example("euroheim"), tmp_path / "update.toml")
    assert f'"factor": {adjustment.results.factor},' in manual
    assert "not_met" not in statuses(adjustment).values()


def test_a_second_update_in_a_row_is_refused(updated, run, tmp_path):
    settings = write(tmp_path, index=index("2028-05", "2029-05"))
    refused = run("update", updated.folder / "public" / "guide.json", settings, "--out", tmp_path / "out")
    assert (refused.status, "as of 2030-05-01 at the latest" in refused.err) == (2, True)
    assert not (tmp_path / "out").exists()
    typed = shutil.copytree(example("euroheim").parent, tmp_path / "typed") / "guide.toml"
    typed.write_text(typed.read_text("utf-8") + '\n[update]\nsurvey_date = "1.9.2023"\nmethod = "index"\n', "utf-8")
    with pytest.raises(GuidebuilderError, match="already an update of the survey as of 2023-09-01"):
        adjusted(tmp_path, typed)


def test_an_update_never_replaces_the_guide_that_it_adjusts(signed, tmp_path):
    folder = shutil.copytree(signed.built.folder, tmp_path / "build")
    with pytest.raises(GuidebuilderError, match="Name another folder"):
        guidebuilder.update(folder / "public" / "guide.json", write(tmp_path, index=index()), folder, replace=True)


@pytest.mark.parametrize(
    ("key", "setting", "last", "late"),
    [
        ("published", "published", date(2028, 11, 30), date(2028, 12, 1)),
        ("nine-months", "published", date(2029, 2, 1), date(2029, 2, 2)),
        ("four-years", "valid_until", date(2030, 11, 30), date(2030, 12, 1)),
    ],
)
def test_each_deadline_of_publication_at_both_sides(tmp_path, key, setting, last, late):
    assert statuses(adjusted(tmp_path))[key] == "missing"
    for day, status in ((last, "met"), (late, "not_met")):
        adjustment = adjusted(tmp_path, previous_published=date(2026, 11, 30), publication={setting: day})
        assert statuses(adjustment)[key] == status


def test_the_reference_date_at_both_sides_of_two_and_of_four_years(tmp_path):
    for day, status in ((1, "met"), (2, "not_met")):
        adjustment = adjusted(tmp_path, reference_date=date(2028, 5, day))
        assert statuses(adjustment)["two-years"] == status
        assert ("nicht erfüllt: 1" in texts(adjustment).justification) == (status == "not_met")
    previous, late = saved(tmp_path, reference_date="2026-05-15"), index(new="2030-05")
    assert adjusted(tmp_path, previous, index=late, reference_date=date(2030, 5, 14)).guide
    with pytest.raises(GuidebuilderError, match="built anew"):
        adjusted(tmp_path, previous, index=late, reference_date=date(2030, 5, 15))


def test_the_folder_is_that_of_a_build_and_passes(updated, signed, run):
    names = [sorted(path.name for path in (one.folder / "public").iterdir()) for one in (updated, signed.built)]
    assert names[0] == names[1]
    assert updated.guide.valid_from == date(2028, 9, 1)
    assert ["model" in updated.notices[0], "30 €" in updated.notices[1]] == [True, True]
    alone = run("verify", updated.archive, "--trust", signed.certificate)
    assert (alone.status, signed.built.guide.digest in alone.out, "126.0 for 2028-05" in alone.out) == (0, True, True)
    chain = run("verify", updated.archive, "--trust", signed.certificate, "--previous", signed.built.archive, "--quick")
    assert (chain.status, "origin        passed" in chain.out) == (0, True)
    assert run("verify", signed.built.archive, "--previous", updated.archive).status == 2


def test_a_typed_in_guide_is_updated_unsigned_and_signed_later(updated, signed, run, tmp_path):
    settings, out = write(tmp_path, index=index("2025-09", "2027-09")), tmp_path / "out"
    done = json.loads(run("update", example("spannenberg"), settings, "--out", out, "--jobs", 1, "--json").out)
    assert (done["factor"], done["signed"], done["synthetic"]) == (1.05, False, True)
    assert not guidebuilder.verify(out / "restricted" / "archive.zip", signed.certificate)
    guidebuilder.sign(out, signed.key)
    assert guidebuilder.verify(out / "restricted" / "archive.zip", signed.certificate)
    assert verapdf_faults(*(out / "public").glob("*.pdf"), *(updated.folder / "public").glob("*.pdf")) == ""


def failures(members, signed, folder, **options):
    """The forger holds the key, and makes manifest, companions and PDFs fit."""
    members = members | expected_of_update(members).companions
    members[archive.MANIFEST] = archive.manifest(members)
    pdfs = to_pdfs(expected_of_update(members).documents(True), 1)
    (folder / "forged.zip").write_bytes(
        archive.pack(members | {n: sign_pdf(pdf, signed.key) for n, pdf in pdfs.items()})
    )
    verdict = guidebuilder.verify(folder / "forged.zip", signed.certificate, **options)
    return {check.name: " ".join(check.findings) for check in verdict.checks if check.status != "passed"}


def with_a_cent_more(content):
    data = json.loads(content)
    data["base"]["values"][0][0] = round(data["base"]["values"][0][0] + 0.01, 2)
    return json.dumps(data).encode()


@pytest.mark.parametrize(
    ("name", "edit", "found"),
    [
        ("update.toml", lambda content: content.replace(b"126.0", b"126.1"), {"update": "recomputed"}),
        ("guide.json", with_a_cent_more, {"update": "Wohnfläche"}),
        ("previous-guide.json", with_a_cent_more, {"update": "Wohnfläche", "previous": "names as its predecessor"}),
    ],
)
def test_a_resealed_forgery_draws_its_finding(updated, signed, tmp_path, name, edit, found):
    members = archive.unpack(updated.archive)
    failed = failures(members | {name: edit(members[name])}, signed, tmp_path)
    assert failed.keys() == found.keys()
    assert all(found[check] in failed[check] for check in found)


def test_an_update_of_a_swapped_guide_fails_against_the_real_archive(updated, signed, tmp_path):
    members = archive.unpack(updated.archive)
    members["previous-guide.json"] = with_a_cent_more(members["previous-guide.json"])
    members["guide.json"] = Adjustment.from_frozen(members).guide.content
    earlier = archive.unpack(signed.built.archive)
    (tmp_path / "earlier.zip").write_bytes(archive.pack(earlier | {"survey.csv": b""}))
    failed = failures(members, signed, tmp_path, previous=tmp_path / "earlier.zip", quick=True)
    assert failed.keys() == {"previous", "origin"}
    assert "archive named with --previous" in failed["previous"]
    assert "survey.csv" in failed["origin"]


@pytest.fixture(scope="module")
def exact_guide(tmp_path_factory):
    """From so many flats, and so little noise, that it is the truth to about a cent."""
    folder = tmp_path_factory.mktemp("exact")
    (folder / "guide.json").write_bytes(stages_of(folder, town(4000, noise=0.1)).guide.to_json())
    return folder / "guide.json"


def later(count, seed, rise, noise=0.08):
    flats = town(count, seed)
    return flats.assign(rent=(true_rent(flats) * rise * np.random.default_rng(seed).normal(1, noise, count)).round(2))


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
        (1.05, {"publication": {"publisher": "Amt"}}, "Move it to this file"),
    ],
)
def test_samples_that_are_refused(exact_guide, tmp_path, rise, sections, message):
    with pytest.raises(GuidebuilderError, match=message):
        sampled(tmp_path, exact_guide, later(200, 7, rise), **sections).guide  # noqa: B018


def test_a_sample_update_keeps_its_rows_restricted_and_is_recomputed(signed, tmp_path):
    flats = later(300, 8, 1.06).assign(id=lambda flats: [f"KENNUNG-{number}" for number in flats.index])
    flats.loc[:5, "bath"] = None
    write_study(tmp_path, flats, guide={"reference_date": "2028-05-01"}, survey={"id": "id"})
    settings, previous = write(tmp_path, sample={"study": "study.toml"}), signed.built.folder / "public" / "guide.json"
    done = guidebuilder.update(previous, settings, tmp_path / "out", signed.key, jobs=1)
    assert guidebuilder.verify(done.archive, signed.certificate)
    assert verapdf_faults(done.folder / "public" / "justification.pdf") == ""
    members = archive.unpack(done.archive)
    assert not any(b"KENNUNG" in content for content in members.values())
    assert b"KENNUNG-3" in (done.folder / "restricted" / "exclusions.csv").read_bytes()
    assert min(map(int, re.findall(rb'"count": ([1-9]\d*)', members["results.json"]))) >= 5
    rent = f",{flats.rent[20]:g}".encode()
    members["survey.csv"] = members["survey.csv"].replace(rent, b",12.34").replace(rent.replace(b",", b'"'), b'"12.34')
    (tmp_path / "forged.zip").write_bytes(archive.pack(members | {archive.MANIFEST: archive.manifest(members)}))
    assert guidebuilder.verify(tmp_path / "forged.zip", signed.certificate)["update"].status == "failed"
