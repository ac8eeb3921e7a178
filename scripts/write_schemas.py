"""Writes the JSON Schemas in schemas/ from the types that read and write the files."""

import json
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema

from guidebuilder.casework.case import Case
from guidebuilder.editions.results import UpdateResults
from guidebuilder.editions.settings import UpdateSettings
from guidebuilder.evidence.results import Results
from guidebuilder.guide import Guide
from guidebuilder.guide.typed.settings import TypedGuide
from guidebuilder.records import Record
from guidebuilder.study import Study
from guidebuilder.study.schema import ForEditors

FOLDER = Path(__file__).parent.parent / "schemas"


def schema(record: type[Record]) -> str:
    generator = ForEditors if record is Study else GenerateJsonSchema
    return json.dumps(record.model_json_schema(schema_generator=generator), indent=1) + "\n"


def schemas() -> dict[str, str]:
    return {
        f"{record.__name__.lower()}.schema.json": schema(record)
        for record in (Study, Guide, TypedGuide, Results, UpdateSettings, UpdateResults, Case)
    }


if __name__ == "__main__":
    for name, text in schemas().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
