"""The guide and its justification as PDFs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, reduce
from importlib.metadata import version
from operator import getitem
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from guidebuilder import law
from guidebuilder.evidence.results import Results
from guidebuilder.guide import Guide, labels
from guidebuilder.guide.grids import grids
from guidebuilder.report.findings import Findings
from guidebuilder.report.formats import Formats
from guidebuilder.report.wording import wording
from guidebuilder.study import Study

DOCUMENTS = ("guide", "justification")


@dataclass(frozen=True)
class Imprint:
    """The digests that tie a document to its archive."""

    manifest: str
    guide: str
    test_key: bool


def render_documents(study: Study, guide: Guide, results: Results, imprint: Imprint) -> Iterator[tuple[str, bytes]]:
    from guidebuilder.report.figures import Figures
    from guidebuilder.report.pdf import to_pdf

    figures = Figures(study, guide, results)
    for name in DOCUMENTS:
        yield (
            f"{name}.pdf",
            to_pdf(render_html(name, study, guide, results, imprint, figures), figures.images),
        )


def render_html(name: str, study: Study, guide: Guide, results: Results, imprint: Imprint, figures: Any) -> str:
    environment = Environment(
        loader=PackageLoader("guidebuilder.templates", ""), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= Formats(guide.language).filters() | {
        "label": study.label,
        "effect": study.effect_label,
        "item": getitem,
    }
    words = wording(guide.language)
    template = cache(environment.from_string)

    def sentence(key: str, /, **values: Any) -> Markup:
        """Our own wording is a template. Users' text only ever enters it as an escaped value."""
        text: Any = reduce(getitem, key.split("."), words)
        return Markup(template(text).render(values))

    environment.globals |= {
        "t": sentence,
        "words": words,
        "study": study,
        "guide": guide,
        "results": results,
        "findings": Findings.of(study, guide, results),
        "example": guide.assess(results.tables.example),
        "imprint": imprint,
        "figures": figures,
        "labels": labels,
        "grids": grids,
        "law": law,
        "version": version("guidebuilder"),
        "file_name": f"{name}.pdf",
    }
    return environment.get_template(f"{name}.html").render()
