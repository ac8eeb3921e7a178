"""The study's JSON Schema, as editors of TOML need it."""

import tomllib
from importlib.resources import files
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema


class ForEditors(GenerateJsonSchema):
    """Describes each key from descriptions.toml, and offers no null, which TOML lacks."""

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        table = super().model_schema(schema)
        texts = tomllib.loads((files("guidebuilder.study") / "descriptions.toml").read_text(encoding="utf-8"))
        table.pop("description", None)  # a docstring is for programmers, and would hide the key's description
        for key, text in texts.get(schema["cls"].__name__, {}).items():
            # Where a key has several forms, Taplo shows the description of each.
            for form in (setting := table["properties"][key], *setting.get("anyOf", ())):
                form["description"] = text
        return table

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """A table's defaults stand with its keys."""
        described: dict[str, Any] = super().default_schema(schema)
        if isinstance(described.get("default"), dict | None):
            described.pop("default", None)
        return described
