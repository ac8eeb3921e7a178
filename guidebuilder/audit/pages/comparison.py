"""Sets the text on a PDF's pages against the HTML that it should have been made from."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html.parser import HTMLParser
from itertools import pairwise

from guidebuilder.audit.pages.sight import FIGURE, Line
from guidebuilder.errors import quoted

_ANY_NUMBER = "\0"  # a page number, or the version of the program
_MARGINS = (55, 785)  # points from the bottom, between the text and the running heads


@dataclass(frozen=True)
class _Text:
    """`row` and `cell` count through the document's tables, and `head` is repeated if a page starts here."""

    words: str
    row: int = 0
    cell: int = 0
    head: tuple["_Text", ...] = ()
    near: str = ""


def differences(pages: list[list[Line]], html: str) -> Iterator[str]:
    """Only the first, since what follows it is out of step."""
    source = _Source()
    source.feed(html)
    expected = deque(source.texts)
    for number, lines in enumerate(pages, 1):
        body = [line for line in lines if _MARGINS[0] < line.top and line.bottom < _MARGINS[1]]
        heads = "".join(line.text for line in lines if not (_MARGINS[0] < line.top and line.bottom < _MARGINS[1]))
        if expected:
            expected.extendleft(reversed(expected[0].head))
        fault = next(_page_differences(body, expected), None)
        if not fault and _bare(heads) != _bare(f"{source.title * (number > 1)}{source.marks}{number}/{len(pages)}"):
            fault = f"prints {quoted(heads)} in its margins"
        if fault:
            yield f"page {number} {fault}"
            return
    if expected:
        yield f"it ends before {quoted(' '.join(expected[0].words.split()))}"


def _page_differences(lines: list[Line], expected: deque[_Text]) -> Iterator[str]:
    placed: list[tuple[_Text, Line]] = []
    for line in lines:
        if not expected:
            yield f"prints {quoted(line.text)} after the document's end"
            return
        text = expected.popleft()
        if (rest := _after(line.text, text.words)) is None:
            near = f", at {quoted(text.near)}," * bool(text.near)
            yield f"prints{near} {quoted(line.text)} where the archive gives {quoted(' '.join(text.words.split()))}"
            return
        if _bare(rest):
            expected.appendleft(replace(text, words=rest))
        placed.append((text, line))
    for line in (*_out_of_order(lines), *_misplaced(placed)):
        yield f"has {quoted(line.text)} outside its place"


def _after(printed: str, words: str) -> str | None:
    """What is left of `words` if they start with what is printed."""
    if words == _ANY_NUMBER:
        return "" if re.fullmatch(r"\d[\w.+]*", printed.strip()) else None
    whole = _bare(printed)
    # A word may have been divided at the end of the line.
    for start in (whole, whole[:-1]) if re.search(r"[^\W\d]-$", whole) else (whole,):
        if _bare(words).startswith(start):
            ends = (end for end in range(len(start) // 3, len(words) + 1) if len(_bare(words[:end])) >= len(start))
            return words[next(ends) :] if _bare(words) != start else ""
    return None


def _out_of_order(lines: list[Line]) -> Iterator[Line]:
    """What is neither right of the text before it nor below it."""
    for before, line in pairwise(lines):
        if (line.left + line.right) / 2 < before.right and (line.top + line.bottom) / 2 > before.bottom:
            yield line


def _misplaced(placed: list[tuple[_Text, Line]]) -> Iterator[Line]:
    """Each row lies below the one before, and each cell right of the one before."""
    floor = lowest = float("inf")
    row = cell = 0
    edge = rightmost = 0.0
    for text, line in (pair for pair in placed if pair[0].row):
        if text.row != row:
            row, floor, rightmost = text.row, lowest, 0
        if text.cell != cell:
            cell, edge = text.cell, rightmost
        middle = (line.top + line.bottom) / 2
        lowest, rightmost = min(lowest, middle), max(rightmost, line.left)
        if middle > floor - 2 or line.left < edge:
            yield line


def _bare(text: str) -> str:
    """Without what setting the text may add, drop or draw with the same glyph."""
    return re.sub(r"[\s\u00ad\ufeff]", "", unicodedata.normalize("NFKD", text)).replace("\u2010", "-")


class _Source(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.texts: list[_Text] = []
        self.title = self.marks = self._near = ""
        self._unprinted = self._in_row = False
        self._row = self._cell = self._head_start = 0
        self._head: tuple[_Text, ...] = ()
        self._number_follows = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        self._unprinted = tag in ("title", "style") or attributes.get("class") == "version"
        if attributes.get("class") in ("page", "leader", "version"):
            self._number_follows = tag
        if tag == "header":
            self.title, self.marks = attributes["data-title"], attributes["data-marks"]
        elif tag == "img":
            self.handle_data(FIGURE)
        elif tag == "thead":
            self._head_start = len(self.texts)
        elif tag == "tr":
            self._row, self._in_row = self._row + 1, True
        elif tag in ("th", "td"):
            self._cell += 1

    def handle_endtag(self, tag: str) -> None:
        self._unprinted = False
        if tag == self._number_follows:
            self._number_follows = ""
            self.handle_data(_ANY_NUMBER)
        elif tag == "thead":
            self._head = tuple(self.texts[self._head_start :])
        elif tag == "tr":
            self._in_row, self._near = False, ""
        elif tag == "table":
            self._head = ()

    def handle_data(self, data: str) -> None:
        if _bare(data) and not self._unprinted:
            self.texts.append(_Text(data, self._row * self._in_row, self._cell, self._head, self._near))
            self._near = self._near or " ".join(data.split()) * self._in_row
