"""The office's Markdown files. Each first-level heading names the place where the text below it is printed."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from guidebuilder.errors import GuidebuilderError, quoted, refuse, suggestion
from guidebuilder.office.places import PLACES
from guidebuilder.spelling import decoded
from guidebuilder.study.values import is_placeholder
from guidebuilder.survey.cells import header_key

MAX_TEXT_BYTES = 300_000
MAX_NESTING = 12
_MONTHS = "Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember"


def read_texts(files: Mapping[str, bytes]) -> dict[str, str]:
    """The Markdown for each place. A heading with no words below it declares nothing."""
    names = {header_key(name): place for place, german in PLACES.items() for name in (place, german)}
    texts: dict[str, str] = {}
    problems: list[str] = []
    for file, content in files.items():
        for line, heading, text in _sections(file, content):
            if (place := names.get(header_key(heading.rstrip(":")))) is None:
                problems.append(
                    f"{file}, line {line}: the documents have no place called {quoted(heading)}. "
                    f"{suggestion(heading, [*PLACES.values(), *PLACES])} Start a heading of your own with ##."
                )
            elif place in texts:
                problems.append(f"{file}, line {line}: there is already a text for {quoted(heading)}. Join the two.")
            elif not is_placeholder(text):
                texts[place] = text
            elif any(character.isalnum() for character in text):
                problems.append(
                    f"{file}, line {line}: the text for {quoted(heading)} is a placeholder, or has a note to do. "
                    "Write it out, or put it between <!-- and --> until then."
                )
    refuse(problems)
    return texts


def _sections(file: str, content: bytes) -> Iterator[tuple[int, str, str]]:
    if len(content) > MAX_TEXT_BYTES:
        raise GuidebuilderError(f"{file}: is larger than the limit of {MAX_TEXT_BYTES // 1000} kB. Split it.")
    # Comments go, but their lines stay for the messages to count.
    text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), decoded(content, file))
    lines = unicodedata.normalize("NFC", text).splitlines()
    tokens = _MARKDOWN.parse("\n".join(lines))
    for token in (token for token in tokens if token.map):
        where = f"{file}, line {(token.map or [0])[0] + 1}"
        if token.level > MAX_NESTING:
            raise GuidebuilderError(f"{where}: lists and quotations are nested too deeply. Flatten them.")
        if any(child.type == "image" for child in token.children or ()):
            raise GuidebuilderError(f"{where}: images cannot be printed. Describe it in words, or say where it is.")
    headings = [
        (token.map, tokens[at + 1].content)
        for at, token in enumerate(tokens)
        if token.map and (token.type, token.tag, token.level) == ("heading_open", "h1", 0)
    ]
    starts = [*(first for (first, _), _ in headings), len(lines)]
    if "".join(lines[: starts[0]]).strip():
        raise GuidebuilderError(f'{file}: must begin with a heading that names a place, such as "# Vorwort".')
    for ((first, below), heading), end in zip(headings, starts[1:], strict=True):
        yield first + 1, heading, "\n".join(lines[below:end]).strip()


def to_html(markdown: str) -> Markup:
    """What a German writer types without meaning Markdown stays as typed."""
    markdown = re.sub(r"(?<=\w)\*(?=\w)", r"\\*", markdown)  # Mieter*innen
    markdown = re.sub(rf"(?m)^( *\d+)\.(?= +(?:{_MONTHS})\b)", r"\1\\.", markdown)
    return Markup(_MARKDOWN.render(re.sub(r"(?m)^( *)[•▪–][ \t]+", r"\1- ", markdown)))


def _marker(_renderer: Any, tokens: Any, at: int, *_: Any) -> str:
    """As typed, since Markdown would count the items anew."""
    item = tokens[at]
    return f'<li><span class="marker">{escape(item.info + item.markup) if item.info else "•"}</span>'


def _address(_renderer: Any, tokens: Any, at: int, *_: Any) -> str:
    """A link is printed, and leads nowhere."""
    link = next(token for token in reversed(tokens[:at]) if token.type == "link_open")
    return "" if link.markup == "autolink" else f" ({escape(link.attrs['href'])})"


_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table").disable(["code", "fence", "reference"])
)
_MARKDOWN.add_render_rule("list_item_open", _marker)
_MARKDOWN.add_render_rule("link_close", _address)
# The office's headings stay out of the outline, where they would pass for ours.
for _rule, _html in (("link_open", ""), ("heading_open", '<p class="heading">'), ("heading_close", "</p>")):
    _MARKDOWN.add_render_rule(_rule, lambda *_, html=_html: html)
