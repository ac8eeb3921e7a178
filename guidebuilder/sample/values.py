"""Evaluates derived values, look-ups and rules for all rows at once.

Every value is a float, and NaN means unknown: a flag is 0 or 1, a date counts days, and text is a position
in a vocabulary. What depends on an unknown is unknown, unless every possible answer gives the same result.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import partial, reduce

import numpy as np
import pandas as pd

from guidebuilder.arrays import Floats, Indices, Mask, half_up
from guidebuilder.errors import quoted, suggestion
from guidebuilder.expressions import Node
from guidebuilder.spelling import code, level_index
from guidebuilder.study import Study
from guidebuilder.survey.table import Survey


def _at_least(needed: Floats | float, *flags: Floats) -> Floats:
    certain = sum(flag == 1 for flag in flags)
    possible = sum(flag != 0 for flag in flags)
    return np.where(certain >= needed, 1.0, np.where(possible < needed, 0.0, np.nan))


def _arithmetic(operation: Callable[[Floats, Floats], Floats]) -> Callable[[Floats, Floats], Floats]:
    def apply(left: Floats, right: Floats) -> Floats:
        # Rounding makes 0.1 + 0.2 equal 0.3, as it is on paper. Division by zero is unknown.
        result = np.round(operation(left, right), 9)
        return np.where(np.isfinite(result), result, np.nan)

    return apply


def _comparison(operation: Callable[[Floats, Floats], Mask]) -> Callable[[Floats, Floats], Floats]:
    return lambda left, right: np.where(np.isnan(left + right), np.nan, operation(left, right))


def _calendar(days: Floats) -> Floats:
    """Dates as numbers of the form 20260501."""
    dates = pd.DatetimeIndex(pd.to_datetime(days, unit="D"))
    return np.asarray(dates.year * 1e4 + dates.month * 100 + dates.day, dtype=np.float64)


def _default(value: Floats, other: Floats) -> Floats:
    return np.where(np.isnan(value), other, value)


def _recode(subject: Floats, *pairs: Floats) -> Floats:
    half = len(pairs) // 2
    return np.select([subject == old for old in pairs[:half]], pairs[half:], subject) if pairs else subject


_OPERATIONS: dict[str, Callable[..., Floats]] = {
    "+": _arithmetic(operator.add),
    "-": _arithmetic(operator.sub),
    "*": _arithmetic(operator.mul),
    "/": _arithmetic(operator.truediv),
    "<": _comparison(operator.lt),
    "<=": _comparison(operator.le),
    ">": _comparison(operator.gt),
    ">=": _comparison(operator.ge),
    "in": lambda value, *options: _at_least(1, *(_comparison(operator.eq)(value, o) for o in options)),
    "and": lambda *flags: _at_least(len(flags), *flags),
    "or": lambda *flags: _at_least(1, *flags),
    "not": lambda flag: 1 - flag,
    "if": lambda test, yes, no: np.where(test == 1, yes, np.where((test == 0) | (yes == no), no, np.nan)),
    "abs": np.abs,
    "at_least": _at_least,
    "count": lambda *flags: reduce(np.add, flags),
    "default": _default,
    "floor": np.floor,
    "max": lambda *values: reduce(np.maximum, values),
    "min": lambda *values: reduce(np.minimum, values),
    "missing": lambda value: np.isnan(value).astype(np.float64),
    "recode": _recode,
    "round": _arithmetic(partial(half_up, trusted=6)),
    "year": lambda days: _calendar(days) // 1e4,
    "years_between": lambda start, end: (_calendar(end) - _calendar(start)) // 1e4,
}


class Values:
    """Every variable of a study, for every row of its survey."""

    def __init__(self, study: Study, survey: Survey) -> None:
        self._study, self._rows = study, len(survey)
        self._positions: dict[str, int] = {}
        self._values: dict[str, Floats] = dict(survey.numbers)
        self.unlisted: dict[str, Mask] = {}
        variables = study.variables
        for name in (name for name in variables.columns if variables.types[name] == "text"):
            encoded = survey.texts[name].dictionary_encode()
            self._values[name] = self._ids(encoded.dictionary.to_pylist())[encoded.indices.fill_null(-1)]
        for name in variables.computed:
            if name in study.lookups:
                self._values[name] = self._look_up(name, survey)
            else:
                self._values[name] = self.evaluate(variables.derived[name])
            if index := level_index(study.levels(name)):
                keys = [code(index.get(word, word)) for word in self._positions]
                self._values[name] = self._ids(keys)[_positions(self._values[name])]

    def __getitem__(self, name: str) -> Floats:
        return self._values[name]

    def evaluate(self, node: Node) -> Floats:
        if node.operation == "name":
            return self[str(node.value)]
        if node.operation == "literal":
            value = self._ids([node.value])[0] if isinstance(node.value, str) else node.value
            return np.broadcast_to(np.float64(value), self._rows)
        operands = [self.evaluate(operand) for operand in node.operands]
        if node.operation == "as_text":
            return self._as_text(operands[0])
        with np.errstate(all="ignore"):
            return _OPERATIONS[node.operation](*operands)

    def words(self, name: str) -> pd.Categorical:
        """A variable as text, by its codes."""
        values = self[name] if self._study.variables.types[name] == "text" else self._as_text(self[name])
        return pd.Categorical.from_codes(_positions(values), categories=pd.Index(list(self._positions), dtype=object))

    def unknown_sources(self, lacking: Mapping[str, Mask]) -> Iterator[tuple[str, Mask]]:
        """Trace variables that rows lack back to the columns in which they gave no answer."""
        pending, variables = dict(lacking), self._study.variables
        for name in reversed(list(variables.types)):
            if name in pending and pending[name].any():
                unknown = unexplained = pending[name] & np.isnan(self[name])
                for source in variables.needs.get(name, ()):
                    pending[source] = pending.get(source, False) | unknown
                    unexplained = unexplained & ~np.isnan(self[source])
                if unexplained.any():
                    yield name, unexplained

    def notices(self) -> Iterator[str]:
        """Answers that rules and rows do not have in common. That may be right, but often it is a typing error."""
        study = self._study
        for name, mentioned in study.variables.mentions.items():
            if study.variables.types[name] == "text":
                present = self.words(name).remove_unused_categories().categories
                for word in sorted(mentioned.difference(present)):
                    yield f"No row answers {quoted(word)} for {name}. {suggestion(word, present)}"
                for word in (word for word in present if word not in mentioned and not study.levels(name)):
                    alike = [known for known in mentioned if len(known) > 3 and (known in word or word in known)]
                    if alike := alike or get_close_matches(word, mentioned, 1, 0.85):
                        yield f"Some rows answer {quoted(word)} for {name}. No rule takes that as {quoted(min(alike))}."
        if study.survey.tenancy_start and not study.survey.last_change:
            yield "Without survey.last_change, every tenancy older than six years is excluded, changed rents included."
        if not (study.survey.tenancy_start or study.survey.last_change):
            yield "The six-year rule is not checked. Name survey.tenancy_start and survey.last_change."

    def answers_in_rules(self) -> Iterator[tuple[str, list[tuple[str, str, int]]]]:
        """The text columns that have answers which no rule names, and so take a rule's `else`."""
        for name, mentioned in self._study.variables.mentions.items():
            if self._study.variables.types[name] == "text" and not self._study.levels(name):
                counts = pd.Series(self.words(name).remove_unused_categories()).value_counts()[:30]
                if set(counts.index) - mentioned:
                    yield name, [(str(w), "yes" if w in mentioned else "no", count) for w, count in counts.items()]

    def _ids(self, words: Iterable[str]) -> Floats:
        """The words' positions, followed by the NaN that position −1 picks."""
        return np.array([*(self._positions.setdefault(word, len(self._positions)) for word in words), np.nan])

    def _as_text(self, numbers: Floats) -> Floats:
        which, distinct = pd.factorize(numbers)
        return self._ids(code(repr(number + 0.0)) for number in distinct.tolist())[which]

    def _look_up(self, name: str, survey: Survey) -> Floats:
        table, keys = survey.side_tables[name], self.words(self._study.lookups[name].by)
        found = [table.values.get(key, table.otherwise) for key in keys.categories]
        numbers = [self._ids([value])[0] if isinstance(value, str) else value for value in found]
        values: Floats = np.array([*numbers, None], dtype=np.float64)[keys.codes]
        self.unlisted[name] = np.isnan(values) & (keys.codes >= 0)
        return values


def _positions(ids: Floats) -> Indices:
    return np.nan_to_num(ids, nan=-1).astype(np.intp)
