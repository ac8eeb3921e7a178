"""Settings and the language of rules."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support import refusal, stages_of, town

from guidebuilder import GuidebuilderError
from guidebuilder.sample.values import Values
from guidebuilder.study import Study

nan = np.nan


def test_every_misspelt_key_is_reported_with_the_right_one(tmp_path):
    message = refusal(tmp_path, survey={"aera": "x"}, features={"bath": {"kind": "flag", "lable": "Bad"}}, modell={})
    for wrong, right in (("survey.aera", "area"), ("features.bath.lable", "label"), ("modell", "model")):
        assert f'{wrong} is not a known setting. Did you mean "{right}"?' in message


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"format": 2}, "format should be 1"),
        ({"survey": {"rent": "rent"}}, "not both"),
        ({"guide": {"reference_date": 2026}}, "should be a date"),
        ({"model": {"exclusive": [["bath", "balkony"]]}}, 'Did you mean "balcony"'),
        ({"tables": {"span_trim": 0.3}}, "§ 16 Abs. 3 MsV"),
        ({"features": {".weight": {"kind": "flag"}}}, "start with a dot"),
        ({"labels": {"jahr": "Jahr"}}, "labels names"),
        ({"features": {"rent": {"kind": "linear"}}}, "use the rent itself"),
        ({"features": {"location": {"kind": "category", "levels": {"1": "2", "2": "x"}}}}, "two things"),
        (
            {
                "derived": {"net": "paid - 2"},
                "survey": {"rent_per_m2": "net"},
                "features": {"paid": {"kind": "linear"}},
            },
            "an amount in it",
        ),
        ({"decisions": [{"ids": "MS-017", "action": "keep", "reason": "ms-017 geprüft"}]}, "identifier in its reason"),
        ({"model": {"form": "percent", "variance": True}}, "does not go with"),
        ({"model": {"interactions": [["area", "area"]]}}, "two different features"),
        ({"selection": {"criterion": "aic", "forced": "baht"}}, 'Did you mean "bath"'),
        ({"derived": {"bath": "balcony", "balcony": "bath"}}, "depend on themselves"),
        ({"weights": {"margins": {"bath": {"ja": 0.5, "nein": 0.3}}}}, "add up to 0.8"),
        ({"columns": {"bath": {"blank": "maybe"}}}, "does not fit a flag"),
        ({"columns": {"baht": {"blank": False}}}, 'no column "baht"'),
        ({"survey": {"id": "nr"}, "exclude": [{"when": "nr == 3", "reason": "Regel"}]}, "an identifier"),
    ],
)
def test_contradictory_settings(tmp_path, sections, message):
    assert message in refusal(tmp_path, town(), **sections)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_study_saved_on_windows_is_the_same_study(tmp_path, encoding):
    study = stages_of(tmp_path, town()).study
    saved = study.to_toml().decode().replace("\n", "\r\n").encode(encoding)
    assert Study.from_toml(saved, "study.toml").to_toml() == study.to_toml()


ROWS = pd.DataFrame(
    {
        "a": ["ja", "ja", "nein", "NA"],
        "b": ["ja", "NA", "NA", "nein"],
        "n": [2.5, 0, 10, nan],
        "kind": ["Ofen", "ZENTRAL", "Fern", "NA"],
        "start": ["29.02.2020", "01.05.2020", "02.05.2020", "NA"],
    }
)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("a and b", [1, nan, 0, 0]),
        ("a or b", [1, 1, nan, nan]),
        ("not a", [0, 0, 1, nan]),
        ("at_least(2, a, b, n > 1)", [1, nan, nan, nan]),
        ("at_least(3, a, b, n > 1)", [1, 0, 0, 0]),
        ("count(a, default(b, false))", [2, 1, 0, nan]),
        ("5 / n - 1", [1, nan, -0.5, nan]),
        ("-n * 2", [-5, 0, -20, nan]),
        ("0 < n <= 2.5", [1, 0, 0, nan]),
        ("n + 0.1 + 0.2 == 0.3", [0, 1, 0, nan]),
        ("n if a else 7", [2.5, 0, 7, nan]),
        ("round(n, 0) + round(1.005, 2)", [4.01, 1.01, 11.01, nan]),
        ("max(n, 3) + min(n, 1) + floor(abs(-n))", [6, 3, 21, nan]),
        ("missing(n)", [0, 0, 0, 1]),
        ('a == "ja"', [1, 1, 0, nan]),
        ('kind in ["ofen", "Zentral"]', [1, 1, 0, nan]),
        ('kind != "Ofen"', [0, 1, 1, nan]),
        ('recode(kind, {"Fern": "zentral"}) == "zentral"', [0, 1, 1, nan]),
        ("n not in [0, 10]", [1, 0, 0, nan]),
        ('start < "2020-05-01"', [1, 0, 0, nan]),
        ("years_between(start, reference_date) + year(start)", [2026, 2026, 2025, nan]),
    ],
)
def test_expressions_give_what_a_hand_calculation_gives(tmp_path, expression, expected):
    stages = stages_of(
        tmp_path, town(4).join(ROWS), derived={"result": expression}, features={"result": {"kind": "linear"}}
    )
    assert_array_equal(Values(stages.study, stages.survey)["result"], expected)


@pytest.mark.parametrize(
    "expression",
    [
        '__import__("os")',
        "area.real > 1",
        'open("x")',
        "area[0] > 1",
        "(lambda: 1)()",
        "[x for x in area]",
        "9 ** 9 ** 9 > 1",
        '"a" * 999999999 == "b"',
        'f"{area}" == "1"',
        "(x := 1) > 0",
        "area > 7,5",
        "area = 3",
        "area + 1",
        "not " * 100 + "bath",
        "(" * 1000 + "bath" + ")" * 1000,
        "bath or " * 1000 + "bath",
        "0 < (1 < area < 2) < 3",
        "area > 1e999",
        "area > 1.200",
    ],
    ids=lambda text: text[:25],
)
def test_a_rule_can_compute_and_do_nothing_else(tmp_path, expression):
    with pytest.raises(GuidebuilderError, match=r"exclude\[1\].when"):
        stages_of(tmp_path, exclude=[{"when": expression, "reason": "Regel"}])
