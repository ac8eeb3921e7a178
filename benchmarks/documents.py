"""Setting both PDFs from finished results, and how that grows with a street directory."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from studies import Kind, write
from timing import seconds

from guidebuilder.demo.run import write_inputs
from guidebuilder.evidence.results import Results
from guidebuilder.office.directory import Directory
from guidebuilder.office.voice import Voice
from guidebuilder.pipeline.stages import Stages
from guidebuilder.report.document import to_pdfs
from guidebuilder.report.documents import documents


def render(stages: Stages, voice: Voice, results: Results) -> None:
    to_pdfs(documents(stages.study, voice, stages.guide, results, {}, False))


def main(folder: Path) -> None:
    for name, study in (
        ("Musterstadt", write_inputs(folder / "demo")),
        ("40 features", write(folder / "wide", Kind(features=40), 800, seed=7)),
    ):
        stages = Stages.from_files(study)
        results = stages.results()
        task = partial(render, stages, stages.voice, results)
        print(f"{name}: {seconds(task, 0):.1f} s the first time, then {seconds(task, 2):.1f} s", flush=True)
    for count in (500, 5000):
        streets = Directory(("Straße", "Nummern", "Lage"), tuple((f"Weg {n}", "1-99", "gut") for n in range(count)))
        voice = replace(stages.voice, directory=streets)
        guide = documents(stages.study, voice, stages.guide, results, {}, False)["guide.pdf"]
        print(f"guide.pdf with a directory of {count:,} entries: {seconds(guide.pdf, 0):.1f} s", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
