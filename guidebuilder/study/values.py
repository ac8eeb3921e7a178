"""Kinds of value that several settings share."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, Strict, StringConstraints

from guidebuilder.errors import quoted


def _printable(text: str) -> str:
    if re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", text):
        raise ValueError("contains a control character. Remove it.")
    return text


_FILLERS = (
    "todo|tbd|tba|fixme|guess|platzhalter|placeholder|dummy|test|text|hier|here|einfügen|insert|ergänzen|noch|folgt|"
    "offen|fehlt|na|ka|nn|abc|xyz|asdf|bla|foo"
)
_UNFINISHED = re.compile(r"\b(TODO|TBD|FIXME|GUESS|[Ll]orem ipsum)\b|\A(?i:to-?do ?:)|\A[<\[][^<>\[\]]*[>\]]\Z")


def is_placeholder(text: str) -> bool:
    """Whether it plainly stands in for a text that is yet to be written. A short answer such as "Keine" does not."""
    letters = "".join(filter(str.isalnum, text.casefold()))
    return len(set(letters)) < 2 or bool(re.fullmatch(f"(?:{_FILLERS})+", letters) or _UNFINISHED.search(text))


def _meant(text: str) -> str:
    if text and is_placeholder(text):
        raise ValueError(
            f"has only a placeholder, or a note to do: {quoted(text)}. The documents print it, so write it out."
        )
    return text


def _one_or_more(item: Any) -> BeforeValidator:
    """A single value may stand for a list of one."""
    return BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value], item | list[item])


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


_Trimmed = StringConstraints(strip_whitespace=True, min_length=1, max_length=200)
Name = Annotated[str, _Trimmed, AfterValidator(_printable)]
Prose = Annotated[str, StringConstraints(strip_whitespace=True, max_length=5000), AfterValidator(_printable)]
Reason = Annotated[Prose, Field(min_length=1)]
# The office's own word, for which a placeholder must not pass.
Statement = Annotated[Reason, AfterValidator(_meant)]
Description = Annotated[Prose, AfterValidator(_meant)]
Code = Annotated[Name, BeforeValidator(_as_text, str | float)]
Positive = Annotated[float, Strict(), Field(gt=0)]
Count = Annotated[int, Strict(), Field(gt=0)]

Names = Annotated[tuple[Name, ...], _one_or_more(str)]
Codes = Annotated[tuple[Code, ...], _one_or_more(str | float)]
Counts = Annotated[tuple[Count, ...], _one_or_more(int)]
Paths = Annotated[tuple[Reason, ...], Field(min_length=1, max_length=100), _one_or_more(str)]
