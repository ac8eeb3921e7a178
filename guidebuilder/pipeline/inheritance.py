"""What an update takes over from the office's files in the previous guide's archive."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

from guidebuilder.errors import GuidebuilderError, listing
from guidebuilder.evidence.results import Results
from guidebuilder.guide import Guide
from guidebuilder.guide.built import is_built
from guidebuilder.office.voice import Voice
from guidebuilder.records import load_json
from guidebuilder.report.update import LASTING_TEXTS
from guidebuilder.seal import archive
from guidebuilder.seal.folder import ARCHIVE, PUBLIC, RESTRICTED
from guidebuilder.study import Study
from guidebuilder.survey.freeze import STUDY


@dataclass(frozen=True)
class Predecessor:
    """`voice` and the worked `example` are those of the guide's `archive`, if there is one."""

    guide: Guide
    archive: Path | None = None
    voice: Voice | None = None
    example: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> Self:
        """From a build's archive, or from a guide. One that lies in its build's folder has the archive beside it."""
        guide, file = None, path
        if path.suffix.lower() != ".zip":
            guide, folder = Guide.load(path), path.resolve().parent
            file = folder.parent / RESTRICTED / ARCHIVE
            if folder.name != PUBLIC or not os.access(file, os.R_OK):
                return cls(guide)
        members = archive.unpack(file)
        for finding in archive.manifest_findings(members):
            raise GuidebuilderError(f"{file}: {finding}. Restore the archive, or name a copy of the guide.json.")
        archived = Guide.from_json(archive.member(members, archive.GUIDE), str(file))
        if guide and guide != archived:
            raise GuidebuilderError(f"{path}: is not the guide in {file}. Name that archive, or a copy of this file.")
        if archived.update:
            return cls(guide or archived)  # it is refused, and has no study
        study = Study.from_toml(archive.member(members, STUDY), f"{file}, {STUDY}")
        voice = Voice.read(study.publication, partial(archive.member, members), True)
        source = f"{file}, {archive.RESULTS}"
        results = Results.from_data(load_json(archive.member(members, archive.RESULTS), source), source)
        return cls(guide or archived, file, voice, results.tables.example)

    def completed(self, own: Voice) -> Voice:
        """What the update's own settings give comes first. Dates and the recognition are never taken over."""
        if not (earlier := self.voice):
            return own
        kept = {key: getattr(own.settings, key) or getattr(earlier.settings, key) for key in ("publisher", "colour")}
        texts = {place: text for place, text in earlier.texts.items() if place in LASTING_TEXTS} | dict(own.texts)
        settings = own.settings.model_copy(update=kept)
        return Voice(settings, texts, own.logo or earlier.logo, own.directory or earlier.directory)

    def notices(self, own: Voice, printed: tuple[str, ...]) -> Iterator[str]:
        """`printed` are the places at which the update prints a text."""
        if not (earlier := self.voice):
            if is_built(self.guide):
                yield (
                    "The guide's archive is not at hand, so its texts, logo and street directory are not taken over. "
                    f"To keep them, name {RESTRICTED}/{ARCHIVE} in place of the guide."
                )
            return
        unsaid = [place for place in earlier.texts if place in printed and place not in own.texts]
        taken = [f"the text for {place}" for place in unsaid if place in LASTING_TEXTS]
        taken += ["the logo"] * bool(earlier.logo and not own.logo)
        taken += ["the street directory"] * bool(earlier.directory and not own.directory)
        if taken:
            yield f"Taken over from {self.archive}: {listing(taken)}. Check that all of it still holds."
        if left := [place for place in unsaid if place not in LASTING_TEXTS]:
            yield (
                f"The texts for {listing(left, 30)} speak of the earlier edition, and are not taken over. "
                "Name new ones as publication.texts."
            )
