"""Does a PDF show the text that it should? The answer must not depend on where lines and pages break."""

from collections.abc import Iterator
from functools import lru_cache

from guidebuilder.audit.pages.comparison import differences
from guidebuilder.audit.pages.glyphs import UnlikeOursError
from guidebuilder.audit.pages.reading import read_pages
from guidebuilder.audit.pages.sight import Line, seen

__all__ = ["page_findings"]


def page_findings(pdf: bytes, html: str) -> Iterator[str]:
    """`html` is what the PDF should have been set from."""
    try:
        pages = _pages(pdf)
    except UnlikeOursError as error:
        yield str(error)
    except Exception as error:  # a damaged PDF can fail anywhere in a parser
        yield f"its pages cannot be read ({type(error).__name__})"
    else:
        yield from differences(pages, html)


@lru_cache(maxsize=4)  # an auditor's own copy is usually the archived one
def _pages(pdf: bytes) -> list[list[Line]]:
    return seen(pdf, read_pages(pdf))
