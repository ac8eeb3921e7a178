"""guide.pdf. It needs no survey, so that an updated guide is printed in the same way."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from guidebuilder.guide import Assessment, Guide, Step
from guidebuilder.guide.built import BuiltTables, is_built
from guidebuilder.guide.forms import Unit, decimals_of
from guidebuilder.office.directory import Directory
from guidebuilder.office.texts import to_html
from guidebuilder.office.voice import Voice
from guidebuilder.report.document import Document, Imprint
from guidebuilder.report.formats import Formats
from guidebuilder.report.sections import instructions, sections

_TEXT_WIDTH = 165  # mm


@dataclass(frozen=True)
class Basis:
    """What the brochure says of the survey."""

    flats: int
    within_span: float
    centre: str
    thin_cases: int


def brochure(
    guide: Guide, voice: Voice, example: Mapping[str, object], imprint: Imprint, basis: Basis | None = None
) -> Document:
    """`example` has the answers of the worked example."""
    result, answers = guide.assess(example), {name: q.read(name, example[name]) for name, q in guide.questions.items()}
    values = {
        "guide": guide,
        "publication": voice.settings,
        "texts": {place: to_html(text) for place, text in voice.texts.items()},
        "directory": voice.directory,
        "directory_widths": _widths(voice.directory) if voice.directory else (),
        "basis": basis,
        "built": BuiltTables.of(guide) if is_built(guide) else None,
        "sections": list(sections(guide)),
        "instructions": list(instructions(guide)),
        "topics": list(_topics(guide, result)),
        "answers": answers,
        "example": result,
        "example_sum": sum(step.amount for step in result.steps[1:]),
        "has_gaps": any(value is None for row in guide.base.values for value in row),
    }
    return Document.of("guide.html", guide.language, imprint, values, **filters(guide))


def _widths(directory: Directory) -> list[int]:
    """In proportion to each column's longest entry, within reason."""
    lengths = [min(max(12, *map(len, column)), 45) for column in zip(directory.heads, *directory.rows, strict=True)]
    return [_TEXT_WIDTH * length // sum(lengths) for length in lengths]


def _topics(guide: Guide, result: Assessment) -> Iterator[tuple[Step, str]]:
    """Each step, and what it is about on an empty form. A sum has no table, and so no topic."""
    tables = iter((*guide.tables, *guide.placement))
    for step in result.steps:
        table = None if step.kind == "sum" else next(tables)
        yield step, " × ".join(guide.features[name].label for name in table.features) if table else ""


def filters(guide: Guide) -> dict[str, Callable[..., Any]]:
    formats = Formats(guide.language)

    def in_full(value: Decimal | None, unit: Unit) -> str:
        """Like `amount`, but with every decimal that the value has."""
        digits = 0 if value is None else decimals_of(value, unit)
        if value is None or unit in ("rent", "factor"):
            return formats.number(value, digits)
        return formats.signed(value, digits) + "\u00a0%" * (unit == "percent")

    return {"label": lambda name: guide.features[name].label, "in_full": in_full}
