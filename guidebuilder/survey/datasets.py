"""SPSS, Stata, Parquet and R files, with their value labels and declared missing codes."""

import bz2
import gzip
import io
import lzma
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from guidebuilder.arrays import Mask
from guidebuilder.errors import listing
from guidebuilder.spelling import NO_ANSWER, code
from guidebuilder.survey.cells import MAX_UNPACKED_BYTES, Cells, Column, Request

_LOCAL_TIME = "Europe/Berlin"  # the day on which a time without a zone of its own falls


def read_spss(content: bytes, request: Request) -> Cells:
    from pyreadstat import read_sav

    return _read_labelled(read_sav, content, request)


def read_stata(content: bytes, request: Request) -> Cells:
    from pyreadstat import read_dta

    return _read_labelled(read_dta, content, request)


def _read_labelled(read: Callable[..., Any], content: bytes, request: Request) -> Cells:
    _, meta = read(io.BytesIO(content), metadataonly=True)
    request.require_size(meta.number_rows or 0, meta.number_columns)
    frame, meta = read(io.BytesIO(content), user_missing=True)

    def column(index: int) -> Column:
        name = frame.columns[index]
        values = frame[name]
        declared = values.isin(meta.missing_user_values.get(name, ()))
        for limits in meta.missing_ranges.get(name, ()):
            declared |= values.dropna().between(limits["lo"], limits["hi"]).reindex(values.index, fill_value=False)
        values = values.mask(declared).infer_objects()
        if meta.readstat_variable_types[name] == "float" and values.dtype == np.float64:
            values = values.astype(np.float32)  # so that 65.1 is not read as 65.0999985
        return _column(pa.array(values), meta.variable_value_labels.get(name, {}), declared.to_numpy())

    return Cells(list(frame.columns), np.arange(len(frame)) + 1, column)


def read_parquet(content: bytes, request: Request) -> Cells:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(content))
    request.require_size(file.metadata.num_rows, file.metadata.num_columns)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    _require_unpacked(sum(group.total_byte_size for group in groups), request)
    names = file.schema_arrow.names
    rows = np.arange(file.metadata.num_rows) + 1
    return Cells(names, rows, lambda index: _column(file.read([names[index]])[0].combine_chunks()))


def read_r(content: bytes, request: Request) -> Cells:
    import rdata

    unpackers: dict[bytes, Callable[..., Any]] = {
        b"\x1f\x8b": gzip.open,
        b"BZ": bz2.open,
        b"\xfd7": lzma.open,
    }
    if unpack := unpackers.get(content[:2]):
        content = unpack(io.BytesIO(content)).read(MAX_UNPACKED_BYTES + 1)
        _require_unpacked(len(content), request)
    classes: Any = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "data.frame": lambda columns, _: _Frame(columns),
        "Date": lambda days, _: pd.to_datetime(_r_vector(days).to_pandas(), unit="D"),
        "POSIXct": _r_times,
        "haven_labelled": _r_labelled,
    }
    with warnings.catch_warnings(action="ignore"):  # about R classes that mean nothing here, such as tibble
        parsed = rdata.parser.parse_data(content)
        stored = rdata.conversion.convert(parsed, constructor_dict=classes, default_encoding="cp1252")
    objects = stored if type(stored) is dict else {"": stored}
    frames = {name: value for name, value in objects.items() if isinstance(value, _Frame)}
    chosen = [frame for name, frame in frames.items() if request.sheet in (None, name) or len(frames) == 1]
    if len(chosen) != 1:
        held = f" ({listing(frames)}). Name one as `sheet` beside `file` in the study" if frames else ""
        raise request.refusal(f"holds {len(frames)} data frames{held}.")
    columns = [value if isinstance(value, Column) else _column(_r_vector(value)) for value in chosen[0].values()]
    count = len(columns[0].text) if columns else 0
    request.require_size(count, len(columns))
    return Cells([str(name) for name in chosen[0]], np.arange(count) + 1, columns.__getitem__)


class _Frame(dict[str, Any]):
    """An R data frame's columns."""


def _r_vector(values: Any) -> pa.Array:
    return pa.array(values, from_pandas=True)


def _r_times(seconds: Any, attributes: Mapping[str, Any]) -> Any:
    zone = str(next(iter(attributes.get("tzone", ())), "")) or _LOCAL_TIME
    return pd.to_datetime(_r_vector(seconds).to_pandas(), unit="s", utc=True).dt.tz_convert(zone)


def _r_labelled(values: Any, attributes: Mapping[str, Any]) -> Column:
    labels = attributes.get("labels")
    names = {} if labels is None else dict(zip(labels.values, labels.coords[labels.dims[0]].values, strict=True))
    answers = _r_vector(values).to_pandas()
    declared = answers.isin(list(attributes.get("na_values", ())))
    if "na_range" in attributes:
        declared |= answers.between(*attributes["na_range"])
    return _column(_r_vector(values), names, declared.to_numpy())


def _require_unpacked(size: int, request: Request) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise request.refusal(f"unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e6:,.0f} MB.")


def _column(values: pa.Array, labels: Mapping[Any, Any] | None = None, declared: Mask | None = None) -> Column:
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    kind = values.type
    is_number = pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)
    if pa.types.is_timestamp(kind):
        values = pc.cast(pc.local_timestamp(values), pa.date32())
    text = pc.if_else(pc.is_null(values, nan_is_null=True), "", pc.cast(values, pa.string()))
    if declared is not None:
        text = pc.if_else(declared, NO_ANSWER, text)
    by_code = {code(str(value)): str(label) for value, label in (labels or {}).items()}
    return Column(text, np.full(len(text), is_number), by_code, spreadsheet_dates=False)
