"""The expert's report on one flat."""

import re
from decimal import Decimal
from functools import partial, reduce
from typing import Any, cast

from guidebuilder.casework.case import Case
from guidebuilder.casework.facts import Answers
from guidebuilder.casework.opinion import Opinion, Version
from guidebuilder.casework.provenance import Provenance
from guidebuilder.guide import Guide, Step
from guidebuilder.guide.answers import as_looked_up
from guidebuilder.guide.forms import Unit, decimals_of
from guidebuilder.guide.questions import NO, YES
from guidebuilder.guide.rounding import rounded
from guidebuilder.report.document import Document, Imprint
from guidebuilder.report.formats import Formats

MOST_DECIMALS = 6


def case_report(
    guide: Guide,
    case: Case,
    opinion: Opinion,
    later: Guide | None = None,
    provenance: Provenance | None = None,
    *,
    typed_in: bool = False,
    test_key: bool = False,
) -> Document:
    formats = Formats(case.language)
    # Not "guide.json": that name before a digest is how a publisher's PDF vouches for its guide.
    digests = {_name(guide): opinion.digest} | ({_name(later): later.digest} if later else {})
    values = {"guide": guide, "case": case, "opinion": opinion, "later": later, "provenance": provenance}
    return Document.of(
        "case.html",
        case.language,
        Imprint(case.expert, digests, opinion.synthetic, test_key),
        values | {"typed_in": typed_in, "bearing": _bearing, "counted_flags": _counted, "as_looked_up": as_looked_up},
        exact=partial(_exact, formats),
        answer=partial(_answer, guide.model_copy(update={"language": case.language}), formats),
        euros=lambda amount: "–" if amount is None else f"{formats.number(amount)}\u00a0€",
        per_m2=lambda amount: "–" if amount is None else f"{formats.number(amount)}\u00a0€/m²",
        figure=_figure,
        paragraphs=lambda text: re.split(r"\n\s*\n", text),
    )


def _name(guide: Guide) -> str:
    return f"{guide.municipality} {guide.reference_date}:"


def _figure(version: Version, path: str) -> object:
    """What a dotted path leads to, or None if the version has no such figure."""
    return reduce(lambda found, name: found and dict(found).get(name), path.split("."), cast(Any, version))


def _exact(formats: Formats, value: Decimal, unit: Unit = "euro") -> str:
    """With all its decimals, or else cut off where a pocket calculator would, and marked so."""
    if (digits := decimals_of(value, unit)) > MOST_DECIMALS:
        return formats.number(rounded(value, MOST_DECIMALS, "down"), MOST_DECIMALS) + "…"
    return formats.number(value, digits)


def _answer(guide: Guide, formats: Formats, answer: Decimal | str, name: str) -> str:
    if isinstance(answer, str):
        return guide.labels.choice(name, answer) if name in guide.questions else answer
    return f"{formats.plain(answer)}\u00a0{guide.questions[name].unit}".strip()


def _counted(guide: Guide, step: Step, answers: Answers) -> list[tuple[str, int]]:
    """The features behind the scores that a line names, with their points."""
    tables = (table for table in guide.all_tables if guide.asked_by(table) == step.features)
    tallies = dict.fromkeys(name for table in tables for name in table.features if name in guide.tallies)
    flags = (pair for name in tallies for pair in guide.tallies[name].points.items())
    return [(guide.questions[flag].label, points) for flag, points in flags if answers[flag] == YES]


def _bearing(steps: tuple[Step, ...], answers: Answers) -> list[Step]:
    """Without the surcharges that change nothing because the flat lacks the feature. The facts list those."""

    def idle(step: Step) -> bool:
        lacking = any(answers.get(name) == NO for name in step.features)
        return step.kind == "surcharge" and lacking and step.amount == (step.unit == "factor") and not step.thin

    return [step for step in steps if not idle(step)]
