"""calculator.html: one file that prices a flat in the browser as `assess` does, and reaches nothing outside itself.

`verify` compares it byte for byte, so nothing but the guide and the look may enter it: no clock, no version, and
none of the formats that come from a locale library.
"""

import json
from base64 import b64encode
from decimal import Decimal
from hashlib import sha256
from typing import Any

from guidebuilder import spelling
from guidebuilder.guide import Axis, Guide, Table
from guidebuilder.guide.forms import DECIMALS
from guidebuilder.guide.labels import WORDS
from guidebuilder.guide.questions import LONGEST_NUMBER
from guidebuilder.report.look import Look
from guidebuilder.report.templating import Templates
from guidebuilder.report.wording import resource, wording

_SCRIPTS = ("decimal.js", "answers.js", "pricing.js", "page.js")


def calculator_html(guide: Guide, look: Look = Look()) -> bytes:  # noqa: B008  (a Look is immutable)
    script = '"use strict";\n' + "\n".join(resource(f"calculator/{name}") for name in _SCRIPTS)
    style = f":root {{ --accent: {look.colour}; --pale: {look.tint(0.07)}; }}\n{resource('calculator/page.css')}"
    page = Templates(guide.language, {"guide": guide}).render(
        "calculator/page.html",
        script=script,
        style=style,
        policy=(
            f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
            "base-uri 'none'; form-action 'none'"
        ),
        logo=look.logo and b64encode(look.logo).decode(),
        data=_data(guide),
        sections=_sections(guide),
        ranges=_ranges(guide),
    )
    return f"{page}\n".encode()


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _sections(guide: Guide) -> dict[tuple[str, str], list[str]]:
    """The form's parts: numbers and categories, then the flags, with those that a tally counts under its name."""
    counted = {flag: name for name, tally in reversed(guide.tallies.items()) for flag in tally.points}
    sections: dict[tuple[str, str], list[str]] = {("flat", ""): [], ("flags", ""): []}
    for name, question in guide.questions.items():
        key = ("tally", counted[name]) if name in counted else ("flags" if question.kind == "flag" else "flat", "")
        sections.setdefault(key, []).append(name)
    return {key: names for key, names in sections.items() if names}


def _ranges(guide: Guide) -> dict[str, str]:
    limited = {name: axis for name, axis in guide.limits.items() if not (axis.open_start and axis.open_end)}
    return {name: guide.labels.position(axis, 0) for name, axis in limited.items()}


def _data(guide: Guide) -> dict[str, Any]:
    """What the script works from. Numbers are texts, which it reads without passing through floats."""
    labels, limits = guide.labels, guide.limits

    def axis(axis: Axis) -> Any:
        return _plain(axis.model_dump()) | {"labels": [labels.position(axis, at) for at in range(len(axis))]}

    def table(table: Table) -> dict[str, Any]:
        cells = list(table.cells())
        thin = set(table.thin)
        return {
            "title": table.title,
            "source": table.source,
            "unit": table.unit,
            "axes": list(map(axis, table.axes)),
            "values": _plain([table.at(cell) for cell in cells]),
            "thin": [number for number, cell in enumerate(cells) if cell in thin],
            "names": [table.name(cell) for cell in cells] if table.names else [],
        }

    return {
        "questions": [
            question.model_dump(include={"kind", "label", "unit", "decimals", "rounding"})
            | {"name": name, "unitPattern": question.unit_pattern}
            | ({"limits": axis(limits[name])} if name in limits else {})
            for name, question in guide.questions.items()
        ],
        "tallies": [
            {"name": name, "label": tally.label, "points": _plain([(f, Decimal(p)) for f, p in tally.points.items()])}
            for name, tally in guide.tallies.items()
        ],
        **guide.model_dump(include={"area", "exclusive", "rounding", "percent_of"}),
        "base": table(guide.base),
        "surcharges": list(map(table, guide.surcharges)),
        "placement": list(map(table, guide.placement)),
        "span": {"fixed": guide.span.fixed, "ends": [table(guide.span.lower), table(guide.span.upper)]},
        "decimals": DECIMALS,
        "longestNumber": LONGEST_NUMBER,
        "spellings": [[spelling.number_pattern(sign), spelling.number_rewrites(sign)] for sign in ".,"],
        "words": WORDS[guide.language] | wording(guide.language)["calculator_script"],
    }


def _plain(data: Any) -> Any:
    """With each decimal in one spelling, so that 10.00 and 10 give the same page."""
    return json.loads(json.dumps(data, default=lambda number: f"{number.normalize():f}"))
