"""Updates by the index against hand calculations, and each deadline at both sides."""

import hashlib
import io
import re
import tomllib
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import stages_of, town
from test_guide import GUIDE
from test_typed_guides import TOWNS, example
from updates import adjusted, exact, index, of_town, saved, statuses, texts

from guidebuilder import GuidebuilderError
from guidebuilder.pipeline.adjustment import Adjustment
from guidebuilder.report.companions import companions
from guidebuilder.report.workbook import tables_xlsx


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


def test_the_worked_example_has_some_features_and_lacks_others(tmp_path):
    (tmp_path / "old.json").write_bytes(stages_of(tmp_path, town()).guide.to_json())
    worked = texts(adjusted(tmp_path, tmp_path / "old.json")).guide.rpartition("Rechenbeispiel")[2]
    assert sum(f"{label}: ja" in worked for label in ("Gehobenes Bad", "Balkon")) == 1
