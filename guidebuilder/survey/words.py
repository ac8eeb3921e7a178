"""A column's distinct cells. Parsing works on these, so each spelling is looked at once."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from guidebuilder.arrays import Indices, Mask
from guidebuilder.spelling import code
from guidebuilder.survey.cells import Column, unwrapped


@dataclass(frozen=True)
class Fault:
    """What is wrong with some of a column's words, and what to do. Without `words`, with the column."""

    words: Mask | None
    problem: str
    advice: str


@dataclass(frozen=True)
class Words:
    """`which` gives each row's position in `text`."""

    text: pa.Array
    typed: Mask
    which: Indices
    labels: Mapping[str, str]
    spreadsheet_dates: bool

    @classmethod
    def of(cls, column: Column) -> Self:
        encoded = column.text.dictionary_encode()
        text, which = encoded.dictionary, np.asarray(encoded.indices).astype(np.intp)
        typed = np.zeros(len(text), dtype=bool)
        if column.typed is not None:
            pairs, which = np.unique(2 * which + column.typed, return_inverse=True)
            text, typed = text.take(pairs // 2), pairs % 2 == 1
        return cls(unwrapped(text), typed, which, column.labels, column.spreadsheet_dates)

    def __len__(self) -> int:
        return len(self.text)

    @cached_property
    def codes(self) -> pa.Array:
        """`spelling.code` of each word, called only where lower case is not the whole of it."""
        plain = matching(self.text, r"[!-~]*(?: [!-~€]+)*") & ~matching(self.text, r"-?0[0-9]+|-?[0-9]+[.,]0+")
        others = [code(word) for word in self.text.filter(~plain).to_pylist()]
        return pc.replace_with_mask(pc.ascii_lower(self.text), pa.array(~plain), pa.array(others, pa.string()))

    def among(self, spellings: Collection[str]) -> Mask:
        """Words that are one of `spellings`, or have one as their value label."""
        wanted = {code(spelling) for spelling in spellings}
        wanted |= {value for value, label in self.labels.items() if code(label) in wanted}
        return np.asarray(pc.is_in(self.codes, pa.array(list(wanted), pa.string())))


def matching(text: pa.Array, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(text, f"^(?:{pattern})$"))
