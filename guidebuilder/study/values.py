"""Kinds of value that several settings share."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, Strict, StringConstraints


def _printable(text: str) -> str:
    if re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", text):
        raise ValueError("contains a control character. Remove it.")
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
Code = Annotated[Name, BeforeValidator(_as_text, str | float)]
Positive = Annotated[float, Strict(), Field(gt=0)]
Count = Annotated[int, Strict(), Field(gt=0)]

Names = Annotated[tuple[Name, ...], _one_or_more(str)]
Codes = Annotated[tuple[Code, ...], _one_or_more(str | float)]
Counts = Annotated[tuple[Count, ...], _one_or_more(int)]
Paths = Annotated[tuple[Reason, ...], Field(min_length=1, max_length=100), _one_or_more(str)]
