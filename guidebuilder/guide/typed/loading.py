"""From a typed-in guide's files to its Guide, with everything that is wrong in them named in one run."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from math import prod
from pathlib import Path
from typing import Any

from guidebuilder.errors import GuidebuilderError, collecting, listing, refuse
from guidebuilder.files import read_file
from guidebuilder.guide.format import MAX_TABLES, Guide
from guidebuilder.guide.forms import SURCHARGE_UNITS, Unit
from guidebuilder.guide.questions import NO, YES
from guidebuilder.guide.tables import Span, Table
from guidebuilder.guide.typed.amounts import Amount, read_amount
from guidebuilder.guide.typed.features import Features
from guidebuilder.guide.typed.fields import Field, FieldReader, located
from guidebuilder.guide.typed.grid import Grid
from guidebuilder.guide.typed.settings import Example, Placement, TypedGuide, TypedSpan
from guidebuilder.guide.typed.sheets import MAX_CELLS, MAX_FILE_BYTES

MAX_GUIDE_CELLS = 200_000
MOST_PROBLEMS = 10  # for one table; a wrong header would else be reported with each of its rows
_ENDS = ("lower", "upper")
_AS_TYPED = {
    "format",
    "municipality",
    "title",
    "reference_date",
    "valid_from",
    "valid_until",
    "update",
    "not_covered",
    "language",
    "synthetic",
    "percent_of",
    "exclusive",
    "rounding",
}


def load_typed(path: Path) -> Guide:
    typed = TypedGuide.from_toml(read_file(path, MAX_FILE_BYTES), str(path))
    with located(str(path)):
        features = Features(typed)
        data = _Tables(typed, features, path.parent).all()
    form = next((form for t in data["surcharges"] for form, unit in SURCHARGE_UNITS.items() if unit == t.unit), "table")
    data |= {"form": form, "area": features.area, "questions": features.questions, "tallies": features.tallies}
    guide = Guide.from_data(typed.model_dump(include=_AS_TYPED) | data, str(path))
    with located(str(path)):
        asked = {name for table in guide.all_tables for name in (*table.features, *guide.asked_by(table))}
        if unused := [name for name in guide.features if name not in asked]:
            raise GuidebuilderError(f"no table depends on {listing(unused)}. Add what is missing, or take it out.")
        cells = [(table.axes, table.unit, table.values) for table in (*guide.surcharges, *guide.placement)]
        for (axes, *_), count in Counter(cells).items():
            if count > 1 and axes:
                raise GuidebuilderError(f"the same values for {listing(a.feature for a in axes)} would count twice.")
        for number, example in enumerate(typed.examples, 1):
            with located(f"examples[{number}]"):
                _check_example(guide, features, example)
    return guide


def _check_example(guide: Guide, features: Features, example: Example) -> None:
    flags = {name: NO for name, question in guide.questions.items() if question.kind == "flag"}
    result = guide.assess(flags | {features[name].name: answer for name, answer in example.answers.items()})
    if result.rent_per_m2 != read_amount(example.rent, "rent").value:
        raise GuidebuilderError(
            f"the tables as typed give {result.rent_per_m2} €/m², not {example.rent}. Compare them and the rounding "
            "with the brochure; without the example, `assess` shows the sum line by line."
        )


class _Tables:
    def __init__(self, typed: TypedGuide, features: Features, folder: Path) -> None:
        self._typed, self._features, self._folder = typed, features, folder
        self._problems: list[str] = []
        self._made: list[int] = []

    def all(self) -> dict[str, Any]:
        typed = self._typed
        data: dict[str, Any] = {"surcharges": [], "placement": []}
        with self._reading("base", self._base_source):
            data |= self._base()
        for key, blocks in (("surcharges", typed.surcharges), ("placement", typed.placement)):
            for number, block in enumerate(blocks, 1):
                with self._reading(f"{key}[{number}]", block.source):
                    data[key] += self._items(block, getattr(block, "unit", "percent"))
                if len(data[key]) > MAX_TABLES or sum(self._made) > MAX_GUIDE_CELLS:
                    raise GuidebuilderError(
                        f"has more than {MAX_TABLES} tables and items, or {MAX_GUIDE_CELLS:,} cells."
                    )
        if typed.span:
            with self._reading("span", typed.span.source):
                data["span"] = self._span(typed.span)
        refuse(self._problems)
        return data

    @property
    def _base_source(self) -> str:
        return ", ".join(dict.fromkeys(block.source for block in self._typed.base))

    @contextmanager
    def _reading(self, key: str, source: str) -> Iterator[None]:
        found: list[str] = []
        with collecting(found):
            yield
        if found[MOST_PROBLEMS:]:
            found[MOST_PROBLEMS:] = [f"and {len(found) - MOST_PROBLEMS:,} more problems."]
        self._problems += (f"{key} ({source}): {problem}" for problem in found)

    def _base(self) -> dict[str, Any]:
        typed, area, source = self._typed, self._features.area, self._base_source
        reader, fields = FieldReader(self._features, self._folder, "rent"), []
        for block in typed.base:
            for field in reader.restricted(reader.fields(block), block.when):
                cited = f"{block.source} {field.name}".strip() if block.source != source else field.name
                fields.append(replace(field, name=cited))
            if len(fields) > MAX_CELLS:
                raise GuidebuilderError(f"has more than the limit of {MAX_CELLS:,} cells.")
        spanned = any(role in field.amounts for field in fields for role in _ENDS)
        _require_order(fields, ("lower", "value", "upper") if spanned else ("value",))
        if spanned == bool(typed.span):
            raise GuidebuilderError("needs either columns for the lower and upper value, or a [span], and not both.")
        if (typed.surcharges_move_span is None) == bool(spanned and typed.surcharges):
            raise GuidebuilderError(
                "surcharges_move_span (true or false) belongs at the top of the file if, and only if, there are "
                "surcharges and this table has the span."
            )
        # The area runs down the side and the last other number across, as in most brochures.
        others = sorted(
            (name for name in _named(fields) if name != area), key=lambda n: not self._features[n].question.choices
        )
        grid = Grid(self._features, [*others[:-1], area, *others[-1:]], fields)
        grid.fill()
        base, *ends = (grid.table(role, "rent", typed.base[0].title, source) for role in ("value", *_ENDS * spanned))
        if not ends:
            return {"base": base}
        return {
            "base": base,
            "span": Span(unit="rent", fixed=typed.surcharges_move_span is False, lower=ends[0], upper=ends[1]),
        }

    def _items(self, block: Placement, unit: Unit) -> Iterator[Table]:
        reader = FieldReader(self._features, self._folder, unit)
        neutral = Field("", (), {"value": Amount(Decimal(unit == "factor"))})
        otherwise = reader.field("otherwise", {}, {"value": block.otherwise}) if block.otherwise else None
        if block.items:
            tables = [[reader.field(name, {name: YES}, {"value": value})] for name, value in block.items.items()]
        else:
            tables = [[reader.field("value", {}, {"value": block.value})] if block.value else reader.fields(block)]
        for fields in (reader.restricted(fields, block.when) for fields in tables):
            _require_order(fields, ("value",))
            rest = otherwise or (neutral if block.items else None)
            grid = Grid(self._features, _named(fields), fields, whole=bool(rest or block.when))
            grid.fill(reader.conditions(block.when), rest, neutral)
            table = grid.table("value", unit, block.title, block.source)
            self._made.append(prod(table.shape))
            yield table

    def _span(self, block: TypedSpan) -> Span:
        reader = FieldReader(self._features, self._folder, block.unit)
        given = {role: text for role, text in zip(_ENDS, (block.lower, block.upper), strict=True) if text}
        fields = [reader.field("lower and upper", {}, given)] if given else reader.fields(block, _ENDS)
        if block.when:
            raise GuidebuilderError("cannot have when, as every flat needs a span. Use by and values, or a file.")
        _require_order(
            [replace(f, amounts={"0": Amount(Decimal()), **f.amounts}) for f in fields], ("lower", "0", "upper")
        )
        grid = Grid(self._features, _named(fields), fields)
        grid.fill()
        lower, upper = (grid.table(role, block.unit, block.title, block.source) for role in _ENDS)
        return Span(unit=block.unit, lower=lower, upper=upper)


def _named(fields: list[Field]) -> list[str]:
    return list(dict.fromkeys(name for field in fields for name, _ in field.conditions))


def _require_order(fields: list[Field], roles: tuple[str, ...]) -> None:
    """Each field has exactly these amounts, and they ascend. A dash may stand for all of them, but not for some."""
    problems = []
    for field in fields:
        if field.amounts.keys() != set(roles):
            wanted = listing(role for role in roles if role != "0")
            raise GuidebuilderError(f"{field.place}: needs {wanted}, and no other amount.")
        values = [field.amounts[role].value for role in roles]
        printed = [value for value in values if value is not None]
        if printed != sorted(printed) or len(printed) not in (roles.count("0"), len(roles)):
            shown = ", ".join("–" if value is None else str(value) for value in values)
            hint = " A deduction needs its minus sign." * ("0" in roles)
            problems.append(f"{field.place}: values out of order: {' ≤ '.join(roles)} does not hold for {shown}.{hint}")
    refuse(problems)
