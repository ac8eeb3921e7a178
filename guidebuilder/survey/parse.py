"""From one column's words to values of the type that the study needs."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from guidebuilder.arrays import Floats, Indices, Mask
from guidebuilder.errors import listing, quoted
from guidebuilder.spelling import FLAG_WORDS, NO_ANSWER, NO_ANSWER_WORDS, code, level_index
from guidebuilder.study import Study
from guidebuilder.study.reading import ColumnSettings
from guidebuilder.survey.dates import parse_dates
from guidebuilder.survey.numbers import parse_numbers
from guidebuilder.survey.words import Fault, Words

NEGATION = r"\b(ohne|kein\w*|nicht|nein|fehlt|no|not|none|without)\b"


@dataclass(frozen=True)
class Parsed:
    """A value for each row: floats with NaN, or text with null, for no answer and for a faulty cell."""

    values: Floats | pa.Array
    blank: Mask
    problems: list[str]


def parse_column(words: Words, name: str, study: Study, mentioned: Collection[str], place: "Place") -> Parsed:
    settings = study.columns.get(name, ColumnSettings())
    kind, setting = study.variables.types[name], f"columns.{name}"
    blank = words.among([""])
    answered = ~blank & ~words.among([NO_ANSWER, *study.survey.missing, *settings.missing])
    values: Floats | pa.Array
    if kind == "number":
        decimal = settings.decimal or study.survey.decimal
        values, faults = parse_numbers(words, answered, decimal, _unit(name, study), setting)
    elif kind == "date":
        order = settings.date_order or study.survey.date_order
        values, faults = parse_dates(words, answered, order, study.guide.reference_date, setting)
    elif kind == "flag":
        values, faults = parse_flags(words, answered, blank, settings, setting)
    else:
        values, faults = _parse_text(words, study.levels(name), mentioned)
    if kind in ("number", "text") and (
        unread := _undeclared_gaps(words, answered, faults, study.levels(name), mentioned)
    ):
        faults.append(unread)
    for fault in faults:
        answered &= ~fault.words if fault.words is not None else False

    stand_in = blank_value(name, study)
    if isinstance(values, np.ndarray):
        values = np.where(answered, values, np.where(blank, np.nan if stand_in is None else stand_in, np.nan))
        values = values[words.which]
    else:
        unanswered = pc.if_else(blank, pa.scalar(stand_in, pa.string()), None)
        values = pc.if_else(answered, values, unanswered).take(words.which)
    problems = [place.message(fault, words) for fault in faults if fault.words is None or fault.words.any()]
    return Parsed(values, blank[words.which] & (stand_in is not None), problems)


def _undeclared_gaps(
    words: Words, answered: Mask, faults: list[Fault], levels: dict[str, str], mentioned: Collection[str]
) -> Fault | None:
    """Such a code would otherwise be priced as a number, or fall into the `else` of a rule."""
    suspect = answered & words.among(NO_ANSWER_WORDS)
    if not suspect.any():
        return None
    suspect &= ~words.among([*level_index(levels), *mentioned])
    for fault in faults:
        suspect &= ~fault.words if fault.words is not None else False
    advice = "Add it to survey.missing, or to the column's own missing under [columns]."
    return Fault(suspect, "stands for no answer, by its spelling or its value label", advice)


def blank_value(name: str, study: Study) -> float | str | None:
    """What the study says an empty cell of this column means."""
    stated = study.columns.get(name, ColumnSettings()).blank
    if stated is None:
        return None
    if study.variables.types[name] != "text":
        return float(stated)
    return code(level_index(study.levels(name)).get(code(str(stated)), str(stated)))


def _unit(name: str, study: Study) -> str:
    survey = study.survey
    fixed = {survey.area: "m²", survey.rent: "€", survey.rent_per_m2: "€/m²"}
    return fixed.get(name) or (study.features[name].unit if name in study.features else "")


def parse_flags(
    words: Words, answered: Mask, blank: Mask, settings: ColumnSettings, setting: str
) -> tuple[Floats, list[Fault]]:
    values = np.full(len(words), np.nan)
    # Later readings win: a value label beats its code (1 = nein), and the study beats both.
    labelled = {value: FLAG_WORDS[code(label)] for value, label in words.labels.items() if code(label) in FLAG_WORDS}
    stated = dict.fromkeys(settings.yes, True) | dict.fromkeys(settings.no, False)
    for meanings in (FLAG_WORDS, labelled, stated):
        for answer in (False, True):
            values[words.among([word for word, means in meanings.items() if means == answer])] = answer
    advice = f"Write ja or nein, or list the column's own words as {setting}.yes and {setting}.no."
    faults = [Fault(answered & np.isnan(values), "is neither yes nor no", advice)]
    negated = [bool(re.search(NEGATION, code(words.labels.get(value, "")))) for value in "01"]
    if negated == [False, True] and "1" not in labelled and not stated:
        problem = f"has the value label {quoted(words.labels['1'])} on code 1, which may mean no"
        faults.append(Fault(None, problem, f"Say which code means what, as {setting}.yes and {setting}.no."))
    if blank.any() and settings.blank is None and set(values[answered]) == {1}:
        advice = f"If an empty cell means no, set {setting}.blank = false. If it is no answer, write NA there."
        faults.append(Fault(None, "has only ticks and empty cells", advice))
    return values, faults


def _parse_text(words: Words, levels: dict[str, str], mentioned: Collection[str]) -> tuple[pa.Array, list[Fault]]:
    """Where a file has both a code and a label, take the one that the study speaks of."""
    if not words.labels and not levels:
        return words.codes, []
    index = {word: code(key) for word, key in level_index(levels).items()}
    values, clashes = [], []
    for word in words.codes.to_pylist():
        label = code(words.labels.get(word, word))
        known = [index.get(form, form) for form in (label, word) if form in index or form in mentioned]
        values.append(known[0] if known else label)
        clashes.append(len(set(known)) > 1)
    problem = "is a code whose value label belongs to another level of the study"
    return pa.array(values, pa.string()), [Fault(np.array(clashes), problem, "Correct the study's levels.")]


@dataclass(frozen=True)
class Place:
    """Where a column is, for messages."""

    file: str
    header: str
    rows: Indices

    def message(self, fault: Fault, words: Words) -> str:
        where = f"{self.file}, column {quoted(self.header)}"
        if fault.words is None:
            return f"{where}: {fault.problem}. {fault.advice}"
        rows = self.rows[fault.words[words.which]]
        examples = words.text.filter(fault.words)
        shown = listing(map(quoted, examples[:4].to_pylist()), 4, len(examples), last="or")
        advice = fault.advice or "Correct it, or add it to survey.missing if it means no answer."
        return f"{where}, {row_list(rows)}: {shown} {fault.problem}. {advice}"


def row_list(rows: Indices) -> str:
    return f"row{'s' * (len(rows) > 1)} {listing(rows[:20], 20, len(rows))}"
