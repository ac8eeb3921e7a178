"""The Pandera schema that a study implies, and its failures in a user's words."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
import pandera.pandas as pandera
from pandera.errors import SchemaErrors

from guidebuilder.arrays import Floats, Indices
from guidebuilder.errors import listing, quoted
from guidebuilder.survey.table import Survey


@dataclass(frozen=True)
class Checked:
    """A value for each row, with its role in schemas/survey.toml. Text comes as a Categorical."""

    name: str
    role: str
    values: Floats | pd.Categorical
    allowed: Sequence[str] = ()
    advice: str = ""


def violations(checked: Sequence[Checked], rows: Indices, survey: Survey) -> Iterator[tuple[Indices, str, str]]:
    """The rows that break each rule, a statement of the problem, and any advice particular to it."""
    rules = tomllib.loads((files("guidebuilder.schemas") / "survey.toml").read_text(encoding="utf-8"))
    columns = {
        index: pandera.Column(checks=[_check(rule, value) for rule in rules[value.role]], nullable=True)
        for index, value in enumerate(checked)
    }
    frame = pd.DataFrame({str(index): value.values[rows] for index, value in enumerate(checked)}, index=rows)
    try:
        pandera.DataFrameSchema({str(index): column for index, column in columns.items()}).validate(
            frame, lazy=True, inplace=True
        )
    except SchemaErrors as errors:
        for _, cases in errors.failure_cases.groupby(["column", "check_number"]):
            value = checked[int(cases["column"].iloc[0])]
            rule = rules[value.role][int(cases["check_number"].iloc[0])]
            found = cases["failure_case"].unique()
            shown = [quoted(case) if isinstance(case, str) else f"{case:g}" for case in found[:4]]
            failed = np.sort(cases["index"].to_numpy(dtype=np.intp))
            problem = f"{listing(shown, 4, len(found), last='or')} {rule['problem']}."
            yield failed, f"{survey.locate(failed, value.name)}: {problem}", value.advice


def _check(rule: dict[str, Any], value: Checked) -> pandera.Check:
    check: pandera.Check = getattr(pandera.Check, rule["check"])(*rule.get("arguments", [value.allowed]))
    return check
