"""A typed table as a list of fields: some flats, and the values for them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from statistics import mode

from guidebuilder.errors import GuidebuilderError, collecting, quoted, refuse
from guidebuilder.guide.forms import Unit
from guidebuilder.guide.typed.amounts import Amount, read_amount
from guidebuilder.guide.typed.conditions import FROM, OVER, UNDER, UP_TO, Condition, Feature
from guidebuilder.guide.typed.features import Features
from guidebuilder.guide.typed.settings import Block
from guidebuilder.guide.typed.sheets import MAX_CELLS, Row, read_rows
from guidebuilder.spelling import fold

Conditions = tuple[tuple[str, Condition], ...]
_Typed = tuple[str, dict[str, str], dict[str, str], str]  # a Field whose texts are not yet read
_Rows = list[tuple[str, list[str]]]

_ROLES = {
    "value": "value|wert|mittelwert|median|miete|basismiete|zuschlag|zu-/abschlag|faktor|prozent",
    "lower": "lower|unten|untergrenze|unterer? (?:spannen)?wert|untere spanne",
    "upper": "upper|oben|obergrenze|oberer? (?:spannen)?wert|obere spanne",
    "name": r"row|field|zeile|feld|nr\.?",
}
_LIKE_A_CLASS = re.compile(f"(?:{FROM}|{OVER}|{UNDER}|{UP_TO})? ?[0-9]")
_HEADER_UNIT = r" ?\(.*\)$| in (?:€|eur|%|m²|m2|qm)\S*$"


@dataclass(frozen=True)
class Field:
    """`amounts` has a "value", a "lower" and an "upper", or some of them. `name` is the brochure's for the field."""

    place: str
    conditions: Conditions
    amounts: Mapping[str, Amount] = field(default_factory=dict)
    name: str = ""


@contextmanager
def located(place: str) -> Iterator[None]:
    try:
        yield
    except GuidebuilderError as error:
        raise GuidebuilderError(*(f"{place}: {problem}" for problem in error.problems)) from None


@dataclass(frozen=True)
class FieldReader:
    features: Features
    folder: Path
    unit: Unit

    def conditions(self, texts: Mapping[str, str]) -> Conditions:
        return tuple((self.features[name].name, self.features[name].condition(text)) for name, text in texts.items())

    def field(self, place: str, conditions: Mapping[str, str], amounts: Mapping[str, str], name: str = "") -> Field:
        with located(place):
            read = {role: read_amount(text, self.unit) for role, text in amounts.items()}
            return Field(place, self.conditions(conditions), read, name)

    def fields(self, block: Block, roles: tuple[str, ...] = ("value",)) -> list[Field]:
        """Those of the block's `values`, each of which has these roles, or else those of its file."""
        problems: list[str] = []
        fields = []
        found = list(islice(self._in_file(block) if block.file else self._in_values(block, roles), MAX_CELLS + 1))
        if len(found) > MAX_CELLS:
            raise GuidebuilderError(f"has more than the limit of {MAX_CELLS:,} cells.")
        for typed in found:
            with collecting(problems):
                fields.append(self.field(*typed))
        refuse(problems)
        if not fields:
            raise GuidebuilderError(f"{block.file}: has no values below its header.")
        return fields

    def restricted(self, fields: list[Field], when: Mapping[str, str]) -> list[Field]:
        conditions = self.conditions(when)
        return [replace(field, conditions=(*field.conditions, *conditions)) for field in fields]

    def _in_values(self, block: Block, roles: tuple[str, ...]) -> Iterator[_Typed]:
        for text, values in block.values.items():
            parts = values.split(" | ")
            if len(parts) != len(roles):
                raise GuidebuilderError(f"{quoted(text)} needs {'[lower, upper]' if roles[1:] else 'one value'}.")
            yield quoted(text), {self.features[block.by or ""].name: text}, dict(zip(roles, parts, strict=True)), ""

    def _in_file(self, block: Block) -> Iterator[_Typed]:
        header, *body = _table(read_rows(self.folder, block.file or "", block.sheet), block)
        renamed = {fold(old): new for old, new in block.headers.items()}
        heads = [renamed.get(fold(head), head) for head in header.cells]
        rows = [(f"{block.file}, row {number}", cells) for number, cells in body]
        with located(f"{block.file}, row {header.number}"):
            if block.rows and block.columns:
                yield from self._in_cross_table(heads, rows, self.features[block.rows], self.features[block.columns])
            else:
                yield from self._in_list(heads, rows)

    def _in_cross_table(self, heads: list[str], rows: _Rows, down: Feature, across: Feature) -> Iterator[_Typed]:
        if down is across:
            raise GuidebuilderError("rows and columns need two different questions.")
        if (named := self.features.find(re.sub(_HEADER_UNIT, "", fold(heads[0])))) and named not in (down, across):
            raise GuidebuilderError(f"the first column is {quoted(heads[0])}, but rows is {quoted(down.name)}.")
        for head in filter(None, heads[1:]):
            across.condition(head)
        for place, (first, *cells) in rows:
            for head, cell in zip(heads[1:], cells, strict=True):
                if head and cell:
                    yield place, {down.name: first, across.name: head}, {"value": cell}, ""

    def _in_list(self, heads: list[str], rows: _Rows) -> Iterator[_Typed]:
        columns: dict[tuple[str, str], tuple[int, str]] = {}
        for at, head in ((at, head) for at, head in enumerate(heads) if head):
            kind, key, word = self._column(head)
            if columns.setdefault((kind, key), (at, word))[0] != at:
                raise GuidebuilderError(f"the column {quoted(head)} has the meaning of another. Keep one.")
        for place, cells in rows:
            conditions: dict[str, str] = {}
            amounts, name = {}, ""
            # A lower limit is said before an upper one, whatever the order of the columns.
            for (kind, key), (at, word) in sorted(columns.items(), key=lambda column: column[0][0] == "high"):
                if kind != "role":
                    conditions[key] = f"{conditions.get(key, '')} {cells[at] and word} {cells[at]}".strip()
                elif key != "name":
                    amounts[key] = cells[at]
                elif cells[at]:
                    name = f"{heads[at]} {cells[at]}"
            yield place, conditions, amounts, name

    def _column(self, head: str) -> tuple[str, str, str]:
        """What a list's column holds: a role's values, a question's classes, or one of their limits with its word."""
        for text in (fold(head), re.sub(_HEADER_UNIT, "", fold(head))):
            if feature := self.features.find(text):
                return "class", feature.name, ""
            for role in (role for role, words in _ROLES.items() if re.fullmatch(words, text)):
                return "role", role, ""
            limit = re.fullmatch(f"(.+?) (?:({FROM}|{OVER})|({UNDER}|{UP_TO}))", text.replace("_", " "))
            if limit and (feature := self.features.find(text[: limit.end(1)])):
                return "low" if limit[2] else "high", feature.name, limit[2] or limit[3]
        raise GuidebuilderError(
            f"the column {quoted(head)} is neither a question nor one of Wert, unten, oben and Zeile. Rename it, or "
            f'leave it out with headers = {{ {quoted(head)} = "" }}. A table with classes across its top needs rows '
            "and columns."
        )


def _table(rows: list[Row], block: Block) -> list[Row]:
    """The header and the rows below it, without titles above and notes below."""
    while rows[1:] and not any(rows[-1].cells[1:]) and not _LIKE_A_CLASS.match(fold(rows[-1].cells[0])):
        rows = rows[:-1]
    width = mode(max(at for at, cell in enumerate(row.cells, 1) if cell) for row in reversed(rows))
    start = next((at for at, row in enumerate(rows) if width > 1 and all(row.cells[1:width])), None)
    if start is None:
        raise GuidebuilderError(
            f"{block.file}: has no header with a name above each column. Separate columns by semicolons."
        )
    header = rows[start]
    if not header.cells[0] and not block.rows and any(row.cells[0] for row in rows[start:]):
        raise GuidebuilderError(
            f"{block.file}: the first column has no header. Name its question, or set rows and columns."
        )
    for row in rows[start:]:
        if any(cell and not head for at, (cell, head) in enumerate(zip(row.cells, header.cells, strict=True)) if at):
            raise GuidebuilderError(
                f"{block.file}, row {row.number}: has a cell without a header, so its values may have slipped. "
                "Look for a separator inside a cell, such as a decimal comma."
            )
    return rows[start:]
