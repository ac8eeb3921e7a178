"""The guide and its justification as PDFs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from guidebuilder.evidence.results import Results
from guidebuilder.guide import Guide
from guidebuilder.guide.grids import grids
from guidebuilder.report.findings import Findings
from guidebuilder.report.templating import Templates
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
    values = {
        "study": study,
        "guide": guide,
        "results": results,
        "findings": Findings.of(study, guide, results),
        "example": guide.assess(results.tables.example),
        "imprint": imprint,
        "figures": figures,
        "grids": grids,
        "file_name": f"{name}.pdf",
    }
    return Templates(guide.language, values, label=study.label, effect=study.effect_label).render(f"{name}.html")
