"""A case file to fill in, with all the questions of one guide."""

import tomli_w

from guidebuilder.errors import printable
from guidebuilder.guide import Guide
from guidebuilder.report.wording import resource


def blank_case(guide: Guide) -> bytes:
    lines = []
    for name, question in guide.questions.items():
        hint = f"{question.label}: {'ja or nein, in quotes' if question.kind == 'flag' else question.expected}"
        lines.append(f"{tomli_w.dumps({name: ''}).strip()}  # {' '.join(printable(hint).split())}")
    return resource("case/blank.toml").replace("# QUESTIONS", "\n".join(lines)).encode()
