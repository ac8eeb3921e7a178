"""A priced portfolio as JSON, with every step of every flat. Few steps are distinct, so each is worded once."""

import json
from collections.abc import Iterator
from decimal import localcontext

import numpy as np

from guidebuilder.arrays import Indices
from guidebuilder.casework.coded import Coded, combinations
from guidebuilder.casework.flats import Flats
from guidebuilder.casework.portfolio import Portfolio
from guidebuilder.guide import Guide, Table
from guidebuilder.guide.arithmetic import EXACT, Line, reckon
from guidebuilder.guide.pricing import Kind, StepWriter, lines_of
from guidebuilder.guide.rounding import json_number

_MOST_STEPS = 200_000  # that are remembered at a time


def portfolio_json(guide: Guide, flats: Flats, priced: Portfolio) -> Iterator[str]:
    """A list with one line for each flat: what the single call gives, steps included, or its `error`."""
    steps, thin, errors = _Steps(guide, priced), priced.thin.tolist(), priced.errors.per_row()
    figures = [_members(name, column) for name, column in (priced.figures | {"area": priced.area}).items()]
    ending = f'"unpriced":[],"synthetic":{json.dumps(guide.synthetic)}'
    for at, (row, error, *own) in enumerate(zip(flats.cells.rows.tolist(), errors, *figures, strict=True)):
        if error:
            members = f'"error":{json.dumps(error)}'
        else:
            members = f'{",".join(own)},{steps.members(at)},"thin":{json.dumps(thin[at])},{ending}'
        yield f'{"," if at else "["}{{"row":{row},{members}}}\n'
    yield "]\n"


def _members(name: str, column: Coded) -> list[str]:
    return column.merged().map(lambda value: "" if value is None else f'"{name}":{json_number(value)}').per_row()


class _Steps:
    def __init__(self, guide: Guide, priced: Portfolio) -> None:
        self._guide, self._priced, self._writer = guide, priced, StepWriter(guide)
        self._cells = np.column_stack([column.which for column in priced.values])
        self._places = np.column_stack([self._place(*pair) for pair in enumerate(guide.all_tables)])
        self._tables = [id(table) for table in guide.all_tables]
        self._known: dict[tuple[object, ...], str] = {}

    def members(self, flat: int) -> str:
        if len(self._known) > _MOST_STEPS:
            self._known.clear()
        cells = zip(self._priced.values, self._cells[flat].tolist(), strict=True)
        sums = reckon(self._guide, [column.values[cell] for column, cell in cells])
        places, texts = dict(zip(self._tables, self._places[flat].tolist(), strict=True)), []
        for kind, line in lines_of(sums):
            key = kind, (table := id(line.table)), places.get(table), line[1:]
            texts.append(self._known.get(key) or self._known.setdefault(key, self._text(kind, line, flat)))
        steps, ends = ",".join(texts[:-2]), ",".join(texts[-2:])
        return f'"middle":{json_number(sums.middle)},"steps":[{steps}],"span_steps":[{ends}]'

    def _place(self, at: int, table: Table) -> Indices:
        """A number that flats share if the table has the same words for them. Those name a tally's score."""
        scores = (self._priced.looked_up[name].which for name in table.features if name in self._guide.tallies)
        return combinations([self._cells[:, at], *scores])[1]

    def _text(self, kind: Kind, line: Line, flat: int) -> str:
        read = {name: self._priced.looked_up[name][flat] for name in (line.table.features if line.table else ())}
        with localcontext(EXACT):
            return self._writer.step(kind, line, read).model_dump_json(ensure_ascii=True)
