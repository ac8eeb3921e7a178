"""What a PDF prints on its last page, where the digests stand."""

import re
from contextlib import suppress

import pypdfium2


def last_page(pdf: bytes) -> str:
    """Without white space, as a digest is printed in groups. Empty if the PDF cannot be read."""
    with suppress(pypdfium2.PdfiumError), pypdfium2.PdfDocument(pdf) as document:
        return re.sub(r"\s", "", document[len(document) - 1].get_textpage().get_text_bounded())
    return ""
