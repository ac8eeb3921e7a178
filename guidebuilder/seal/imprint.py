"""What a PDF prints on its last page, where the digests stand."""

import io
import re
from contextlib import suppress
from functools import lru_cache

from pypdf import PdfReader


@lru_cache(maxsize=4)
def last_page(pdf: bytes) -> str:
    """Without white space, as a digest is printed in groups. Empty if the PDF cannot be read."""
    with suppress(Exception):  # a damaged PDF can fail anywhere in the parser
        return re.sub(r"\s", "", PdfReader(io.BytesIO(pdf)).pages[-1].extract_text())
    return ""
