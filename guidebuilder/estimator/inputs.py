"""From frames, arrays and lists to the model's numbers."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, column_or_1d

from guidebuilder.arrays import Floats, Indices
from guidebuilder.errors import GuidebuilderError, listing, quoted, refuse, suggestion

Levels = Mapping[Any, Sequence[Hashable]]


class UnusableError(GuidebuilderError, TypeError):
    """Users expect our error, and scikit-learn a ValueError for some input and a TypeError for other."""


@contextmanager
def _refusing(what: str, advice: str = "") -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise UnusableError(f"{what} cannot be used: {str(error).rstrip('.')}. {advice}".strip()) from error


def as_frame(X: Any, fewest: int = 1) -> pd.DataFrame:
    """Anything but a frame gets its positions as names."""
    if not isinstance(X, pd.DataFrame) or X.empty or len(X) < fewest:
        with _refusing("X"):
            return pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=fewest))
    return X


def column_names(frame: pd.DataFrame) -> list[Any]:
    names = np.asarray(frame.columns).tolist()
    if len(set(map(str, names))) < len(names):
        raise GuidebuilderError("The columns of X need distinct names.")
    return list(names)


def absent(names: Iterable[Hashable], columns: Sequence[Hashable]) -> list[str]:
    unnamed = list(columns) == list(range(len(columns)))
    by_position = (
        f"Its columns are numbered from 0 to {len(columns) - 1}. "
        'A pipeline keeps their names after set_output(transform="pandas").'
    )
    return [
        f"X has no column {quoted(name)}. {by_position if unnamed else suggestion(str(name), map(str, columns))}"
        for name in names
        if name not in columns
    ]


def one_per_row(values: Any, what: str, count: int) -> Floats:
    if values is None:
        raise GuidebuilderError(f"The model requires {what} to be passed, but the target {what} is None.")
    with _refusing(what):
        given = np.asarray(values)
        numbers = _floats(given if given.ndim == 1 else column_or_1d(given, warn=True))
    if len(numbers) != count:
        raise GuidebuilderError(f"{what} needs one number for each of the {count:,} rows of X, not {len(numbers):,}.")
    if not np.isfinite(numbers).all():
        raise GuidebuilderError(f"{what} holds NaN or infinity.")
    return numbers


def cluster_numbers(keys: Any, count: int) -> Indices:
    if np.shape(keys) != (count,) or (numbers := pd.factorize(pd.Series(keys))[0]).min() < 0:
        raise GuidebuilderError("clusters needs a value for each row of X.")
    return numbers


def answers_of(
    frame: pd.DataFrame, names: list[Any], categories: Iterable[Any], known: Levels
) -> tuple[Floats, Levels]:
    """A row per column, and each category's levels: those `known`, or else those found."""
    levels, rows = {}, {}
    for name in categories:
        column: Any = frame[name].values
        which, found = pd.factorize(column, sort=name not in known)
        levels[name] = known.get(name, found.tolist())
        position = {level: index for index, level in enumerate(levels[name])}
        if unknown := [level for level in found.tolist() if level not in position]:
            raise GuidebuilderError(f"Column {quoted(name)} has no level {listing(unknown, last='or')}.")
        rows[name] = np.array([*(position[level] for level in found.tolist()), np.nan]).take(which)
    # Columns of numbers are converted together, as taking each out of the frame costs a quarter of a small fit.
    others = [at for at, kind in enumerate(frame.dtypes.values) if kind.kind not in "biuf"]
    frame = frame.copy(deep=False) if others else frame
    for at in others:
        with _refusing(f"Column {quoted(names[at])}", "It must hold numbers. Name text columns in `categories`."):
            frame.isetitem(at, 0.0 if names[at] in rows else _floats(frame.iloc[:, at].to_numpy()))
    answers = np.ascontiguousarray(frame.to_numpy(np.float64, copy=True).T)
    for name, row in rows.items():
        answers[names.index(name)] = row
    gaps = np.flatnonzero(~np.isfinite(answers).all(axis=1))
    refuse([f"Column {quoted(names[at])} holds NaN or infinity. Fill these gaps, or drop their rows." for at in gaps])
    return answers, levels


def _floats(values: np.ndarray[Any, Any]) -> Floats:
    # NumPy would drop the imaginary part, and count dates in a unit that nobody chose.
    if values.dtype.kind in "cmM":
        raise TypeError(f"its type is {values.dtype}")
    return values.astype(np.float64)
