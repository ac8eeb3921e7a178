"""A portfolio's file: what each of its rows says about the guide's questions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Self

import numpy as np

from guidebuilder.casework.coded import Coded
from guidebuilder.casework.facts import read_changes
from guidebuilder.errors import collecting, listing, quoted, refuse
from guidebuilder.files import read_file
from guidebuilder.guide import Guide, Question
from guidebuilder.spelling import FLAG_WORDS, NO_ANSWER, NO_ANSWER_WORDS, code, level_index
from guidebuilder.survey.cells import MAX_FILE_BYTES, Cells, Request, header_key
from guidebuilder.survey.files import read_cells
from guidebuilder.survey.parse import NEGATION
from guidebuilder.survey.read import find_column
from guidebuilder.survey.words import Words

_NO_ANSWERS = set(map(code, NO_ANSWER_WORDS))


@dataclass(frozen=True)
class Flats:
    """`said` has, for each question, what one would give the single call. `columns` are all those of the file."""

    cells: Cells
    columns: list[Words]
    said: dict[str, Coded]

    def __len__(self) -> int:
        return len(self.cells.rows)

    @classmethod
    def read(cls, guide: Guide, path: Path, sheet: str | None = None, otherwise: Mapping[str, str] = {}) -> Self:
        """A column is headed by its question's name or label. `otherwise` fills empty cells and absent columns."""
        fallback = read_changes(guide, otherwise, "")
        headers = {header_key(word) for name, question in guide.questions.items() for word in (name, question.label)}
        cells = read_cells(read_file(path, MAX_FILE_BYTES), Request(str(path), headers, sheet))
        columns = [Words.of(cells.column(at)) for at in range(len(cells.headers))]
        problems: list[str] = []
        said, absent = {}, []
        for name, question in guide.questions.items():
            with collecting(problems):
                blank, at = fallback.get(name, ""), _column_of(guide, name, cells, str(path))
                if at is not None:
                    said[name] = _said(question, columns[at], blank)
                elif name in fallback:
                    said[name] = Coded([blank], np.zeros(len(cells.rows), np.intp))
                else:
                    absent.append(f"{name} ({question.label})")
        if absent:
            problems.append(
                f"{path}: has no column for {listing(absent, 50)}. Its headers are "
                f"{listing(map(quoted, cells.headers), 30)}. Head each column with the guide's name or label, "
                "or give the answer for all flats as name=answer."
            )
        refuse(problems)
        return cls(cells, columns, said)


def _column_of(guide: Guide, name: str, cells: Cells, file: str) -> int | None:
    """A label heads a column only if it can mean no other question."""
    others = (word for other, asked in guide.questions.items() if other != name for word in (other, asked.label))
    label = guide.questions[name].label
    return find_column([name, *[label] * (header_key(label) not in map(header_key, others))], cells, file, True)


def _said(question: Question, words: Words, blank: object) -> Coded:
    cells = zip(words.text.to_pylist(), words.typed, strict=True)
    return Coded([_meant(question, text, typed, words.labels) if text else blank for text, typed in cells], words.which)


def _meant(question: Question, text: str, typed: bool, labels: Mapping[str, str]) -> Decimal | str:
    """A value label says what its code means. Where the two conflict, both are passed on, and so refused."""
    if labels and (label := labels.get(code(text))):
        levels = level_index(question.levels)
        if question.kind == "flag" and code(label) in FLAG_WORDS:
            return label
        if code(label) in levels and levels.get(code(text)) in (None, levels[code(label)]):
            return label
        negated = question.kind == "flag" and code(text) == "1" and re.search(NEGATION, code(label))
        if negated or code(label) in levels or code(label) in _NO_ANSWERS:
            return f"{text} = {label}"
    return Decimal(text) if typed and text != NO_ANSWER and not question.choices else text
