"""The base of every settings and result type, with validation errors in a user's words."""

import json
import re
import tomllib
import unicodedata
from collections.abc import Callable, Mapping
from datetime import date
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from guidebuilder.errors import GuidebuilderError, quoted, suggestion
from guidebuilder.spelling import decoded

# Ten digits drop the noise of summation order and keep far more than any rent needs.
Figure = Annotated[float, AfterValidator(lambda value: float(f"{value:.10g}"))]


def _as_date(value: Any) -> Any:
    if isinstance(value, str) and (german := re.fullmatch(r"(\d\d?)\.(\d\d?)\.(\d{4})", value.strip())):
        return date(*map(int, reversed(german.groups())))
    if not isinstance(value, str | date):
        raise ValueError("should be a date, such as 2026-05-01.")
    return value


Day = Annotated[date, Field(ge=date(1950, 1, 1), lt=date(2200, 1, 1)), BeforeValidator(_as_date)]


class Record(BaseModel):
    """Immutable, and closed to keys that it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="wrap")
    @classmethod
    def _suggest_keys(cls, data: Any, validate: Any) -> Self:
        try:
            record: Self = validate(data)
        except ValidationError as error:
            details = [cls._reworded(detail) for detail in error.errors()]
            raise ValidationError.from_exception_data(cls.__name__, details) from None
        return record

    @classmethod
    def _reworded(cls, detail: ErrorDetails) -> InitErrorDetails:
        kind, message = detail["type"], detail["msg"]
        if kind == "extra_forbidden":
            message = f"is not a known setting. {suggestion(str(detail['loc'][-1]), cls.model_fields)}"
        elif kind == "missing":
            message = "is missing. Add it."
        elif kind == "string_too_short":
            message = "is empty. Fill it in."
        elif kind.startswith("date_") and kind.endswith("parsing"):
            message = f'should be a date, such as 2026-05-01 or "01.05.2026", not {quoted(detail["input"])}.'
        elif kind == "value_error":
            message = message.removeprefix("Value error, ")
        elif kind != "reworded":
            message = (
                message.replace("Input should", "should").replace("String should", "should").replace("a valid ", "a ")
            )
            message = message.replace("tuple", "list in [brackets]").replace("string", "text in quotes")
            if not isinstance(detail["input"], dict | list):
                message += f", not {quoted(detail['input'])}"
            message += "."
        return {
            "type": PydanticCustomError("reworded", "{message}", {"message": message}),
            "loc": detail["loc"],
            "input": detail["input"],
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any], source: str) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            problems = (
                f"{source}: {_setting(detail['loc'])}{line}"
                for detail in error.errors()
                for line in detail["msg"].removeprefix("Value error, ").splitlines()
            )
            raise GuidebuilderError(*problems) from None

    def to_json(self) -> bytes:
        return (self.model_dump_json(indent=1) + "\n").encode()


def _setting(path: tuple[int | str, ...]) -> str:
    dotted = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in path)
    return f"{dotted.lstrip('.')} " if path else ""


def load_toml(content: bytes, source: str, kind: str, parse_float: Callable[[str], Any] = float) -> dict[str, Any]:
    """`kind` is what the file should be, such as "a study"."""
    text = unicodedata.normalize("NFC", decoded(content, source))
    try:
        return tomllib.loads(text, parse_float=parse_float)
    except (ValueError, RecursionError) as error:
        raise GuidebuilderError(
            f"{source}: is not {kind} in TOML: {error}. Text needs straight quotes, and so do a name with an umlaut or "
            'a space, a number with a comma and a month such as "2026-05". A date looks like 2026-05-01, and a path '
            "takes forward slashes."
        ) from None


def load_json(content: bytes, source: str, parse_float: Callable[[str], Any] = float) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        # Programs disagree on which of two equal keys counts, so such a file could show two faces.
        if len(members := dict(pairs)) < len(pairs):
            raise ValueError("a key stands twice")
        return members

    try:
        return json.loads(content, parse_float=parse_float, object_pairs_hook=unique)
    except (ValueError, RecursionError) as error:
        raise GuidebuilderError(f"{source}: is not the JSON file that a build writes ({error}).") from None
