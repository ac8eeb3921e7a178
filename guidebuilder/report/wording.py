"""The sentences and terms of the documents, from templates/wording."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


def resource(name: str) -> str:
    return (files("guidebuilder.templates") / name).read_text(encoding="utf-8")


@cache
def wording(language: str) -> dict[str, Any]:
    """The sections of all files in the language's folder."""
    parts = sorted((files("guidebuilder.templates") / "wording" / language).iterdir(), key=str)
    return {name: section for part in parts for name, section in tomllib.loads(part.read_text("utf-8")).items()}
