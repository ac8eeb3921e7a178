"""The canonical, pseudonymised inputs that a build computes from and archives."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from guidebuilder.arrays import Indices
from guidebuilder.expressions import Type
from guidebuilder.spelling import NO_ANSWER
from guidebuilder.study import Study
from guidebuilder.study.variables import ARCHIVE_ROW
from guidebuilder.survey.table import Survey
from guidebuilder.survey.writing import csv_bytes, date_text, inert, number_text, serial_text

STUDY = "study.toml"
SURVEY = "survey.csv"


def archive_rows(positions: Indices) -> Indices:
    """Where rows stand in the archived survey, whose first row is the header."""
    return positions + 2


def freeze(study: Study, survey: Survey) -> dict[str, bytes]:
    """A study that runs by itself, with every default written out, and the files that it names."""
    variables = study.variables
    settings = study.model_dump(exclude_none=True)
    files = {SURVEY: csv_bytes(dict(_survey_columns(study, survey)))}
    settings["survey"].pop("sheet", None)
    settings["survey"] |= {"file": [SURVEY], "delimiter": ",", "decimal": ".", "missing": []}
    settings["columns"] = {
        name: {"type": kind, "blank": settings["columns"].get(name, {}).get("blank")}
        for name, kind in variables.types.items()
        if kind != "key" and name not in study.derived
    }
    settings["labels"] = {name: study.label(name) for name in variables.types if study.label(name) != name}
    settings["derived"] = {name: text for name, text in study.derived.items() if name in variables.types}
    settings["lookups"] = {}
    for number, name in enumerate(sorted(survey.side_tables), 1):
        table, file = survey.side_tables[name], f"lookup-{number}.csv"
        values = _value_text(variables.types[name], [*table.values.values(), table.otherwise])
        files[file] = csv_bytes({"key": inert(pa.array(list(table.values))), "value": values[:-1]})
        source = {"file": file, "by": study.lookups[name].by, "key": "key", "value": "value"}
        settings["lookups"][name] = source | {"otherwise": values[-1].as_py()}
    settings["decisions"] = [
        {"action": decision.action, "reason": decision.reason, "rows": archive_rows(rows).tolist()}
        for decision, rows in zip(study.decisions, survey.decided, strict=True)
    ]
    return {STUDY: Study.from_data(settings, STUDY).to_toml(), **files}


def _survey_columns(study: Study, survey: Survey) -> Iterator[tuple[str, pa.Array]]:
    yield ARCHIVE_ROW, number_text(archive_rows(np.arange(len(survey))))
    for name in study.variables.columns:
        kind = study.variables.types[name]
        if kind == "key":
            text = serial_text(survey.serials(name))
        else:
            text = _value_text(kind, survey.texts[name] if kind == "text" else survey.numbers[name])
        yield name, pc.if_else(survey.blanks[name], "", text.fill_null(NO_ANSWER))


def _value_text(kind: Type, values: Any) -> pa.Array:
    if kind == "text":
        return inert(pa.array(values, pa.string()))
    return (date_text if kind == "date" else number_text)(np.asarray(values, dtype=np.float64))
