"""The survey once it is read: typed columns, and where each row came from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from guidebuilder.arrays import Floats, Indices, Mask
from guidebuilder.errors import quoted
from guidebuilder.survey.parse import row_list


@dataclass(frozen=True)
class SideTable:
    """A look-up's keys, as codes, and their values."""

    values: Mapping[str, float | str]
    otherwise: float | str | None


@dataclass(frozen=True)
class Survey:
    """Every row read, with only the columns that the study uses.

    `numbers` also holds flags (0 or 1) and dates (days), with NaN for no answer. `texts` holds codes, with
    null for no answer. `blanks` marks empty cells that the study gave a meaning. `spellings` keeps the
    identifiers as typed. `decided` has the rows of each of the study's decisions. `problems` are faulty
    cells, held back so that they can be reported together with what later checks find.
    """

    numbers: Mapping[str, Floats]
    texts: Mapping[str, pa.Array]
    blanks: Mapping[str, Mask]
    spellings: Mapping[str, pa.Array]
    side_tables: Mapping[str, SideTable]
    decided: tuple[Indices, ...]
    files: tuple[str, ...]
    file_of: Indices
    row_of: Indices
    problems: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.row_of)

    def locate(self, rows: Indices, column: str | None = None) -> str:
        """The file, column and rows, as a message starts."""
        named = "" if column is None else f", column {quoted(column)}"
        return "; ".join(
            f"{self.files[file]}{named}, {row_list(self.row_of[rows[self.file_of[rows] == file]])}"
            for file in np.unique(self.file_of[rows])
        )

    def serials(self, name: str) -> Indices:
        """A key column as 1, 2, 3, … in order of first appearance, and 0 for no answer."""
        indices = self.texts[name].dictionary_encode().indices.fill_null(-1)
        return np.asarray(indices).astype(np.intp) + 1
