"""CSV files in which users' text stays text, whatever program opens them."""

import io
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from guidebuilder.arrays import Floats, Indices

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"  # without it Excel reads UTF-8 as Windows-1252


def inert(text: pa.Array) -> pa.Array:
    """An apostrophe before what a spreadsheet would run. `cells.unwrapped` takes it off again."""
    return pc.replace_substring_regex(text, "^([-=+@'\"\t\r])", r"'\1")


def number_text(values: Floats | Indices, decimal: str = ".") -> pa.Array:
    """The shortest text that reads back as the same number; null for NaN."""
    return pc.replace_substring(pc.cast(pa.array(values, from_pandas=True), pa.string()), ".", decimal)


def serial_text(serials: Indices) -> pa.Array:
    """Null for 0, which stands for a row without a key."""
    return number_text(np.where(serials > 0, serials, np.nan))


def date_text(days: Floats) -> pa.Array:
    return pc.cast(pa.array(np.nan_to_num(days).astype(np.int32), pa.date32(), mask=np.isnan(days)), pa.string())


def csv_bytes(columns: Mapping[str, pa.Array], delimiter: str = ",") -> bytes:
    table = pa.table(list(columns.values()), names=inert(pa.array(list(columns))).to_pylist())
    stream = io.BytesIO()
    stream.write(_BYTE_ORDER_MARK)
    arrow_csv.write_csv(table, stream, arrow_csv.WriteOptions(delimiter=delimiter))
    return stream.getvalue()
