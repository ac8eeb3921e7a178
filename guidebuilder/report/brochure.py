"""guide.pdf. It needs no survey, so that an updated guide is printed in the same way."""

from collections.abc import Mapping
from dataclasses import dataclass

from guidebuilder.guide import Guide
from guidebuilder.guide.grids import grids
from guidebuilder.office.texts import to_html
from guidebuilder.office.voice import Voice
from guidebuilder.report.document import Document, Imprint

_DIRECTORY_BLOCK = 500  # entries; WeasyPrint's time grows with the square of a table's length


@dataclass(frozen=True)
class Basis:
    """What the brochure says of the survey."""

    flats: int
    within_span: float
    centre: str
    thin_cases: int


def brochure(guide: Guide, voice: Voice, example: Mapping[str, str], imprint: Imprint, basis: Basis) -> Document:
    """`example` has the answers of the worked example."""
    result, answers = guide.assess(example), {name: q.read(name, example[name]) for name, q in guide.questions.items()}
    entries = voice.directory.rows if voice.directory else ()
    values = {
        "guide": guide,
        "publication": voice.settings,
        "texts": {place: to_html(text) for place, text in voice.texts.items()},
        "directory": voice.directory,
        "directory_blocks": [entries[at : at + _DIRECTORY_BLOCK] for at in range(0, len(entries), _DIRECTORY_BLOCK)],
        "basis": basis,
        "grids": grids,
        "answers": answers,
        "example": result,
        "example_sum": sum(step.amount for step in result.steps[1:]),
        "has_gaps": any(value is None for row in guide.base.values for value in row),
    }
    return Document.of("guide.html", guide.language, imprint, values, label=lambda name: guide.questions[name].label)
