"""The guide and its justification."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from guidebuilder.errors import listing, quoted
from guidebuilder.evidence.results import Results
from guidebuilder.guide import Guide
from guidebuilder.office.places import PLACES
from guidebuilder.office.texts import to_html
from guidebuilder.office.voice import Voice
from guidebuilder.report.brochure import Basis, brochure
from guidebuilder.report.document import Document, Imprint
from guidebuilder.report.findings import Findings
from guidebuilder.report.look import Look
from guidebuilder.report.rules import rule_in_words
from guidebuilder.report.templating import Templates
from guidebuilder.study import Study


def documents(
    study: Study, voice: Voice, guide: Guide, results: Results, digests: Mapping[str, str], test_key: bool
) -> dict[str, Document]:
    """They see no row of the survey."""
    author = study.publication.publisher or guide.municipality
    imprint = Imprint(author, digests, guide.synthetic, test_key, Look.of(voice))
    values: dict[str, Any] = _values(study, guide, results) | {
        "texts": {place: to_html(text) for place, text in voice.texts.items()},
        "example": guide.assess(results.tables.example),
        "in_words": partial(rule_in_words, study),
    }
    basis = Basis(
        flats=results.sample.n_used,
        within_span=values["findings"].within_span,
        centre=study.tables.centre,
        thin_cases=study.tables.thin_cases,
    )
    justification = Document.of(
        "justification.html",
        guide.language,
        imprint,
        values,
        partial(draw, study, guide, results, imprint.look),
        label=study.label,
        effect=study.effect_label,
    )
    return {
        "guide.pdf": brochure(guide, voice, results.tables.example, imprint, basis),
        "justification.pdf": justification,
    }


def draw(study: Study, guide: Guide, results: Results, look: Look, figure: str) -> bytes:
    """Matplotlib is loaded only by the process that draws."""
    from guidebuilder.report.figures import Figures

    return Figures(study, guide, results, look).draw(figure)


def raw_names(study: Study) -> Iterator[str]:
    """A notice of what the documents would print as the survey or the study spells it."""
    survey = study.survey
    roles = {*survey.keys, survey.rent_column, survey.tenancy_start, survey.last_change, survey.price_bound}
    unlabelled = (name for name in study.variables.types if study.label(name) == name.replace("_", " "))
    if raw := [name for name in unlabelled if name not in roles and (name.islower() or "_" in name)]:
        yield f"The documents may print {listing(map(quoted, raw))} as spelt here. Name them under [labels]."


def open_duties(study: Study, guide: Guide, results: Results) -> tuple[str, ...]:
    """What is not met or missing, in English, with what the office can do about it."""
    words = Templates("en", _values(study, guide, results), label=study.label, effect=study.effect_label)
    return tuple(
        words.sentence("terminal.duty", duty=duty, heading=_heading(duty.declaration, guide)).striptags()
        for status in ("not_met", "missing")
        for duty in results.checklist
        if duty.status == status
    )


def _heading(place: str | None, guide: Guide) -> str | None:
    return PLACES[place] if place and guide.language == "de" else place


def _values(study: Study, guide: Guide, results: Results) -> dict[str, Any]:
    findings = Findings.of(study, guide, results)
    return {"study": study, "publication": study.publication, "guide": guide, "results": results, "findings": findings}
