"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

StudyFile = Annotated[Path, Argument(metavar="STUDY", help="The study file, in TOML.")]
SurveyFile = Annotated[Path | None, Option(metavar="FILE", help="Read this survey in place of the study's.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON and nothing else.")]
Jobs = Annotated[int | None, Option(min=1, help="Processes to use; by default one per core.")]
Replace = Annotated[bool, Option("--replace", help="Replace an earlier build in the folder.")]
GuideFile = Annotated[Path, Argument(metavar="GUIDE", help="A guide.json, or the TOML file of a typed-in guide.")]
ReplaceFile = Annotated[bool, Option("--replace", help="Replace the file if it exists.")]
