"""What a column seems to hold, judged with the same parsers that will later read it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa

from guidebuilder.arrays import Floats, Mask
from guidebuilder.expressions import EPOCH
from guidebuilder.spelling import NO_ANSWER, NO_ANSWER_WORDS, code, fold
from guidebuilder.study.reading import ColumnSettings
from guidebuilder.survey.cells import Column
from guidebuilder.survey.dates import parse_dates
from guidebuilder.survey.numbers import parse_numbers
from guidebuilder.survey.parse import parse_flags
from guidebuilder.survey.privacy import personal_sign
from guidebuilder.survey.words import Words

_MOSTLY = 0.95  # a few typing errors do not change what a column is


@dataclass(frozen=True)
class Profile:
    """For text, `values` are positions in `levels`, which maps each answer to its label."""

    header: str
    kind: Literal["flag", "number", "date", "text"]
    values: Floats
    levels: dict[str, str]
    no_answers: tuple[str, ...]
    ticks: bool
    personal: str | None

    @cached_property
    def answers(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    @cached_property
    def counts(self) -> dict[float, int]:
        distinct, counts = np.unique(self.answers, return_counts=True)
        return dict(zip(distinct.tolist(), counts.tolist(), strict=True))

    @property
    def median(self) -> float:
        return float(np.median(self.answers)) if len(self.answers) else np.nan

    def named(self, pattern: str) -> bool:
        return re.search(pattern, fold(self.header).replace("_", " ")) is not None


def profile(header: str, column: Column) -> Profile:
    words = Words.of(column)
    blank = words.among([""])
    no_answers = tuple(word for word in NO_ANSWER_WORDS if words.among([word]).any())
    answered = ~blank & ~words.among([NO_ANSWER, *no_answers])

    def reads(values: Floats) -> bool:
        return bool(
            np.isfinite(values[words.which])[answered[words.which]].sum() > _MOSTLY * answered[words.which].sum()
        )

    def found(kind: Literal["flag", "number", "date"], values: Floats, ticks: bool = False) -> Profile:
        values = np.where(answered, values, np.where(blank & ticks, 0, np.nan))[words.which]
        personal = personal_sign([header], None, len(values)) if kind == "number" else None
        return Profile(header, kind, values, {}, no_answers, ticks, personal)

    flags, faults = parse_flags(words, answered, blank, ColumnSettings(), "")
    if not np.isnan(flags[answered]).any():
        return found("flag", flags, ticks=any(fault.words is None for fault in faults))
    labelled = all(word in words.labels for word in words.codes.filter(answered)[:100].to_pylist())
    if not labelled and reads(numbers := parse_numbers(words, answered, None, "", "")[0]):
        return found("number", numbers)
    dated = answered & (np.cumsum(answered) <= 20_000)  # a long list of names needs no further look
    if not labelled and reads(days := parse_dates(words, dated, None, EPOCH.replace(year=2030), "")[0]):
        return found("date", days)
    return _text(header, words, answered, no_answers)


def _text(header: str, words: Words, answered: Mask, no_answers: tuple[str, ...]) -> Profile:
    encoded = words.codes.filter(answered).dictionary_encode()
    keys, position = encoded.dictionary, np.asarray(encoded.indices)
    spellings = words.text.filter(answered).take(np.unique(position, return_index=True)[1]).to_pylist()
    levels = {word: words.labels.get(key, word) for word, key in zip(spellings, keys.to_pylist(), strict=True)}
    values = np.full(len(words), np.nan)
    values[answered] = position
    values = values[words.which]
    meant = pa.array([code(label) for label in levels.values()]) if words.labels else keys
    given = meant.take(values[~np.isnan(values)].astype(np.intp))
    return Profile(header, "text", values, levels, no_answers, False, personal_sign([header], given, len(values)))
