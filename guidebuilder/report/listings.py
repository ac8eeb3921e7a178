"""Row-by-row results, which stay restricted. Those for the office open in German Excel."""

import numpy as np
import pyarrow as pa

from guidebuilder.arrays import Floats, Indices
from guidebuilder.report.wording import wording
from guidebuilder.sample.select import Sample
from guidebuilder.study import Study
from guidebuilder.study.variables import ARCHIVE_ROW
from guidebuilder.survey.freeze import archive_rows
from guidebuilder.survey.table import Survey
from guidebuilder.survey.writing import csv_bytes, inert, number_text, serial_text


def sample_csv(sample: Sample, fitted: Floats, printed: Floats) -> bytes:
    """The flats as the model saw them, for statistics programs. Computed columns start with a dot."""
    flats = sample.flats
    columns = {ARCHIVE_ROW: number_text(archive_rows(sample.rows))}
    for feature, answers in zip(flats.features, flats.answers, strict=True):
        levels = pa.array(feature.levels, pa.string())
        columns[feature.name] = inert(levels).take(answers.astype(np.intp)) if levels else number_text(answers)
    computed = {"rent_per_m2": flats.rent, "weight": flats.weights, "model": fitted, "printed": printed}
    columns |= {f".{name}": number_text(values.round(10)) for name, values in computed.items()}
    columns[".flagged"] = number_text(sample.flagged[sample.rows].astype(np.intp))
    columns[".cluster"] = number_text(flats.units + 1)
    order = np.argsort(sample.rows)
    return csv_bytes({name: column.take(order) for name, column in columns.items()})


def exclusions_csv(study: Study, sample: Sample, original: Survey | None = None) -> bytes:
    """With `original`, each row also shows where it stands in the office's own files."""
    words = wording(study.guide.language)
    rows = np.concatenate([stage.rows for stage in sample.stages])
    which = np.repeat(np.arange(len(sample.stages)), [len(stage.rows) for stage in sample.stages])
    rows, which = np.sort(rows), which[np.argsort(rows)]
    reasons = [stage.reason or words["reasons"][stage.kind] for stage in sample.stages]
    columns = _origins(study, rows, original) | {
        "reason": inert(pa.array(reasons)).take(which),
        "provision": inert(pa.array([stage.provision for stage in sample.stages])).take(which),
        "unanswered": _names_where({name: mask[rows] for name, mask in sorted(sample.unanswered.items())}, len(rows)),
    }
    return _for_excel(study, columns | _rents(sample, rows))


def flagged_csv(study: Study, sample: Sample, original: Survey) -> bytes:
    rows, why = np.flatnonzero(sample.flagged), wording(study.guide.language)["flags"]
    marks = {why[kind]: mask[rows] for kind, mask in sample.judgement.unusual(sample.rent, study.outliers).items()}
    columns = _origins(study, rows, original) | {"reason": _names_where(marks, len(rows))} | _rents(sample, rows)
    return _for_excel(study, columns | {"influence": number_text(sample.judgement.influence[rows].round(3), ",")})


def pseudonyms_csv(study: Study, original: Survey) -> bytes:
    """The way back from the archive to the office's files and identifiers."""
    columns = _origins(study, np.arange(len(original)), original)
    columns.pop("id", None)
    for role in ("id", "landlord", "building"):
        if name := getattr(study.survey, role):
            columns[role] = inert(original.spellings[name])
            columns[f"{role}_serial"] = serial_text(original.serials(name))
    return _for_excel(study, columns)


def _origins(study: Study, rows: Indices, original: Survey | None) -> dict[str, pa.Array]:
    columns = {}
    if original is not None:
        columns["file"] = inert(pa.array(original.files)).take(original.file_of[rows])
        columns["row"] = number_text(original.row_of[rows])
        if study.survey.id:
            columns["id"] = inert(original.spellings[study.survey.id].take(rows))
    return columns | {"archive_row": number_text(archive_rows(rows))}


def _rents(sample: Sample, rows: Indices) -> dict[str, pa.Array]:
    figures = {
        "rent": sample.rent,
        "expected": sample.judgement.expected,
        "residual": sample.judgement.studentised,
    }
    return {name: number_text(values[rows].round(2), ",") for name, values in figures.items()}


def _names_where(marks: dict[str, np.ndarray], count: int) -> pa.Array:
    named: list[list[str]] = [[] for _ in range(count)]
    for name, mask in marks.items():
        for row in np.flatnonzero(mask):
            named[row].append(name)
    return inert(pa.array([", ".join(names) for names in named], pa.string()))


def _for_excel(study: Study, columns: dict[str, pa.Array]) -> bytes:
    headers = wording(study.guide.language)["listings"]
    return csv_bytes({headers[name]: column for name, column in columns.items()}, ";")
