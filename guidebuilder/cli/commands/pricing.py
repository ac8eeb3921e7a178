"""The command that prices flats."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from guidebuilder.cli.commands.options import AsJson
from guidebuilder.errors import GuidebuilderError, quoted, refuse


def assess(
    guide: Annotated[Path, Argument(metavar="GUIDE", help="public/guide.json of a build.")],
    answers: Annotated[list[str] | None, Argument(metavar="NAME=ANSWER...", help="Such as area=65 bath=0.")] = None,
    as_json: AsJson = False,
) -> None:
    """Price one flat. Without answers, list the guide's questions."""
    from guidebuilder.cli.assessment import show_assessment
    from guidebuilder.guide import Guide

    loaded = Guide.load(guide)
    pairs = [answer.partition("=") for answer in answers or ()]
    refuse([f"{quoted(name)} is not of the form name=answer." for name, equals, _ in pairs if not equals])
    given = {name: value for name, _, value in pairs}
    if len(given) < len(pairs):
        names = [name for name, _, _ in pairs]
        raise GuidebuilderError(*(f"{name} is given twice. Give it once." for name in given if names.count(name) > 1))
    show_assessment(loaded, loaded.assess(given), as_json)
