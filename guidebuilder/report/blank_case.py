"""A case file to fill in, with all the questions of one guide."""

import tomli_w

from guidebuilder.errors import printable
from guidebuilder.guide import Guide
from guidebuilder.report.wording import resource, wording


def blank_case(guide: Guide) -> bytes:
    """In the guide's language."""
    words, lines = wording(guide.language)["case"]["blank"], []
    for name, question in guide.questions.items():
        answer = question.listed_levels(words["or"]) if question.kind == "category" else words[question.kind]
        hint = f"{question.label}: {answer}{question.unit and ' in ' + question.unit}"
        lines.append(f"{tomli_w.dumps({name: ''}).strip()}  # {' '.join(printable(hint).split())}")
    return resource(f"case/blank-{guide.language}.toml").replace("# QUESTIONS", "\n".join(lines)).encode()
