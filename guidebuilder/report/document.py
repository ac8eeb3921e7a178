"""What all our PDFs share: the page, the imprint, and numbered chapters, tables and figures."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self

from guidebuilder.report.look import Look
from guidebuilder.report.templating import Templates

LOGO = "logo:png"


@dataclass(frozen=True)
class Imprint:
    """`digests` tie a document to the files that it names."""

    author: str
    digests: Mapping[str, str]
    synthetic: bool = False
    test_key: bool = False
    look: Look = field(default_factory=Look)


@dataclass(frozen=True)
class Document:
    """`draw` gives the SVG for an address of the form figure:name. Nothing is drawn until the PDF is asked for."""

    html: str
    logo: bytes | None = None
    draw: Callable[[str], bytes] | None = None

    @classmethod
    def of(
        cls,
        template: str,
        language: str,
        imprint: Imprint,
        values: Mapping[str, Any],
        draw: Callable[[str], bytes] | None = None,
        **filters: Callable[..., Any],
    ) -> Self:
        """`template` extends page.html."""
        templates = Templates(language, {**values, "imprint": imprint, "look": imprint.look}, **filters)
        return cls(_numbered(templates.render(template)), imprint.look.logo, draw)

    def figures(self) -> dict[str, bytes]:
        names = re.findall(r'<img src="figure:([^"]+)"', self.html)
        return {f"figure:{name}": _in_our_fonts(self.draw(name)) for name in names if self.draw}

    def pdf(self, figures: Callable[[], Mapping[str, bytes]] | None = None) -> bytes:
        """`figures` waits for those that another process draws."""
        from guidebuilder.report.pdf import to_pdf

        return to_pdf(self.html, figures or cache(self.figures), self.logo)


def to_pdfs(documents: Mapping[str, Document], jobs: int | None = None) -> dict[str, bytes]:
    """The longest is set in this process. Meanwhile a worker draws its figures, and then sets the others."""
    from joblib import Parallel, cpu_count, delayed

    *others, longest = sorted(documents, key=lambda name: len(documents[name].html))
    tasks = [delayed(documents[longest].figures)(), *(delayed(documents[name].pdf)() for name in others)]
    meanwhile = Parallel(jobs or cpu_count(), return_as="generator", pre_dispatch=1, batch_size=1, max_nbytes=None)(
        tasks
    )
    figures = cache(lambda: next(meanwhile))
    pdfs = {longest: documents[longest].pdf(figures)}
    figures()  # a document without any has not asked
    return pdfs | dict(zip(others, meanwhile, strict=True))


def _in_our_fonts(svg: bytes) -> bytes:
    """By the names that print.css gives them."""
    return svg.replace(b"'Fira Sans', 'DejaVu Sans'", b"'guidebuilder text', 'guidebuilder symbols'")


def _numbered(html: str) -> str:
    """Counts the marks that parts.html leaves, and completes each <a class="table" href="#id">Table</a>.

    CSS could count too, but its numbers would be no part of the text that `verify` expects on the page.
    """
    counts, numbers = Counter[str](), {}

    def count(mark: re.Match[str]) -> str:
        kind, name = mark.groups()
        counts[kind] += 1
        numbers[name] = counts[kind]
        return str(counts[kind])

    html = re.sub(r'<number kind="(\w+)" of="([\w-]+)">', count, html)
    return re.sub(
        r'(<a class="(?:table|figure|chapter)" href="#([\w-]+)">)([^<]*)',
        lambda link: f"{link[1]}{link[3]}{'&nbsp;' * bool(link[3])}{numbers[link[2]]}",
        html,
    )
