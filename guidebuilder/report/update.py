"""An updated guide and its short documentation. They see no row of the sample."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from babel.dates import format_date

from guidebuilder.editions.results import UpdateResults
from guidebuilder.editions.scaling import Ratio
from guidebuilder.editions.settings import UpdateSettings
from guidebuilder.editions.typical import attempt, example_flat
from guidebuilder.guide import Guide, Table
from guidebuilder.guide.built import is_built
from guidebuilder.office.places import PLACES
from guidebuilder.office.texts import to_html
from guidebuilder.office.voice import Voice
from guidebuilder.report.brochure import brochure, filters
from guidebuilder.report.document import Document, Imprint
from guidebuilder.report.look import Look
from guidebuilder.report.rules import rule_in_words
from guidebuilder.report.sections import sections
from guidebuilder.report.templating import Templates
from guidebuilder.study import Study

# They say how the guide is used, which an update leaves as it is. All other texts speak of the earlier edition.
LASTING_TEXTS = ("advice", "dwellings", "placement", "zone-map", "location-surcharges", "double-counting")
_OF_LAW = ("legal", "personal-data", "deletion", "online")
_OF_SAMPLING = ("survey", "frame", "secondary-data", "nonresponse")
_OF_SAMPLE = ("six-years", "price-bound", "special-lets", "duplicates", "outliers", "inclusion", "shares")
_SAMPLE_CHAPTERS = ("sampling", "cleaning", "weights")


@dataclass(frozen=True)
class UpdatePapers:
    """`study` is the new sample's, if there is one."""

    previous: Guide
    guide: Guide
    settings: UpdateSettings
    voice: Voice
    results: UpdateResults
    study: Study | None

    @property
    def places(self) -> tuple[str, ...]:
        """Where the office's texts are printed."""
        of_sample = (*_OF_SAMPLING, *_OF_SAMPLE, *_SAMPLE_CHAPTERS) if self.study else ()
        return ("foreword", *LASTING_TEXTS, *_OF_LAW, *of_sample)

    def documents(self, digests: Mapping[str, str], test_key: bool) -> dict[str, Document]:
        guide, flat = self.guide, self.settings.example or example_flat(self.guide)
        author = self.voice.settings.publisher or guide.municipality
        imprint = Imprint(author, digests, guide.synthetic, test_key, Look.of(self.voice))
        values = self._values() | {"examples": (attempt(self.previous, flat), guide.assess(flat))}
        documentation = Document.of("update.html", guide.language, imprint, values, self._draw, **self._filters())
        return {"guide.pdf": brochure(guide, self.voice, flat, imprint), "justification.pdf": documentation}

    def open_duties(self) -> tuple[str, ...]:
        """What is not met or missing, in English, with what the office can do about it."""
        words = Templates("en", self._values(), **self._filters())
        headings = PLACES if self.guide.language == "de" else {place: place for place in PLACES}
        return tuple(
            words.sentence(
                "terminal.updating.duty", duty=duty, heading=headings.get(duty.declaration or "")
            ).striptags()
            for status in ("not_met", "missing")
            for duty in self.results.checklist
            if duty.status == status
        )

    def _values(self) -> dict[str, Any]:
        guide, previous = self.guide, self.previous
        earlier = {id(new): old for new, old in zip(guide.all_tables, previous.all_tables, strict=True)}

        def before(table: Table) -> Table:
            return earlier[id(table)]

        return {
            "guide": guide,
            "previous": previous,
            "settings": self.settings,
            "publication": self.voice.settings,
            "results": self.results,
            "study": self.study,
            "texts": {place: to_html(text) for place, text in self.voice.texts.items()},
            "sampling_places": _OF_SAMPLING,
            "in_words": partial(rule_in_words, self.study) if self.study else None,
            "ratio": Ratio.of(self.settings, self.results.market),
            "built": is_built(guide),
            "sections": [section for section in sections(guide, 10) if section.table.in_euros],
            "before": before,
        }

    def _filters(self) -> dict[str, Any]:
        month = {"month": lambda day: format_date(day, "MMMM y", self.guide.language)}
        return filters(self.guide) | month | ({"label": self.study.label} if self.study else {})

    def _draw(self, name: str) -> bytes:
        from guidebuilder.report.figures import Figures

        assert self.study
        results: Any = self.results  # the one figure, the funnel, reads only the sample's summary
        return Figures(self.study, self.guide, results, Look.of(self.voice)).draw(name)
