"""The sentences and terms of the documents, from templates/wording."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


def resource(name: str) -> str:
    return (files("guidebuilder.templates") / name).read_text(encoding="utf-8")


@cache
def wording(language: str) -> dict[str, Any]:
    return tomllib.loads(resource(f"wording/{language}.toml"))
