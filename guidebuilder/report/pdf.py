"""HTML to PDF/A-2a and PDF/UA-1, with no way to reach a file or the network."""

import gc
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from html import unescape
from typing import Any

from guidebuilder.errors import GuidebuilderError
from guidebuilder.report import fonts
from guidebuilder.report.document import LOGO
from guidebuilder.report.fields import add_signature_fields
from guidebuilder.report.wording import resource

try:
    import weasyprint
    from weasyprint.text.fonts import FontConfiguration
    from weasyprint.urls import URLFetcher, URLFetcherResponse
except OSError as error:
    raise GuidebuilderError(
        "PDFs need the system library Pango. On Debian or Ubuntu: sudo apt-get install libpango-1.0-0 "
        "libpangoft2-1.0-0 libharfbuzz-subset0. On macOS: brew install pango."
    ) from error

Figures = Callable[[], Mapping[str, bytes]]


class _Resources(URLFetcher):  # type: ignore[misc]
    """Serves our own fonts and figures, and refuses every other address."""

    def __init__(self, figures: Figures, logo: bytes | None) -> None:
        super().__init__(allowed_protocols=(), fail_on_errors=True)
        self._figures, self._logo = figures, logo

    def fetch(self, url: str, headers: Any = None) -> Any:
        if url == LOGO and self._logo:
            return URLFetcherResponse(url, self._logo, {"Content-Type": "image/png"})
        if url.startswith("figure:"):
            return URLFetcherResponse(url, self._figures()[url], {"Content-Type": "image/svg+xml"})
        return URLFetcherResponse(url, {f"font:{name}": path for name, path in fonts.FILES.items()}[url].read_bytes())


def to_pdf(html: str, figures: Figures = dict, logo: bytes | None = None) -> bytes:
    """`figures` is first called once the text is parsed and styled."""
    # A line would otherwise break after the slash. The span takes in the whole word, amount and punctuation included,
    # or WeasyPrint breaks the line far too early. The look-ahead leaves attribute values alone.
    html = re.sub(r"(?<![^ \n>])[^ \n<>]*€/m²[^ \n<>]*(?![^<]*>)", r'<span class="unit">\g<0></span>', html)
    fonts.require_printable(unescape(html), "The text")
    with _collector_paused():
        document = weasyprint.HTML(string=html, url_fetcher=_Resources(figures, logo))
        return bytes(document.write_pdf(pdf_variant="pdf/a-2a", font_config=FontConfiguration(), finisher=_finish))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Layout makes millions of objects that live to its end. Searching them for garbage takes a quarter of the time."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


def _finish(document: Any, pdf: Any) -> None:
    add_signature_fields(document, pdf)
    # WeasyPrint writes one standard's metadata at a time, and PDF/A allows PDF/UA's only with a schema.
    packet = pdf.objects[int(pdf.catalog["Metadata"].split()[0])].stream
    packet[0] = packet[0].replace(b"</rdf:RDF>", resource("accessibility.xmp").encode() + b"</rdf:RDF>")
