"""Refusals, and the phrases that they share. Each problem says where it is and what to do."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches


class GuidebuilderError(ValueError):
    """Input that cannot be used, with every problem that was found in it."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


def refuse(problems: Sequence[str]) -> None:
    """Raise all the problems at once, if there are any."""
    if problems:
        raise GuidebuilderError(*dict.fromkeys(problems))


@contextmanager
def collecting(problems: list[str]) -> Iterator[None]:
    """Add a refusal to `problems` and carry on, so that the user learns of all of them in one run."""
    try:
        yield
    except GuidebuilderError as error:
        problems.extend(error.problems)


def listing(items: Iterable[object], limit: int = 12, total: int | None = None, last: str = "and") -> str:
    """Join items as in a sentence. Those past `limit` are only counted."""
    words = [str(item) for item in items]
    total = len(words) if total is None else total
    if total > limit:
        words = [*words[:limit], f"{total - limit:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)


def quoted(text: object) -> str:
    """A user's text inside a message: short, and on one line."""
    shown = printable(str(text)[:61]).replace("\n", " ")
    return f'"{shown}"' if len(shown) <= 60 else f'"{shown[:59]}…"'


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that names the closest known word, or else lists them."""
    by_folded = {name.casefold(): name for name in known}
    if close := get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean {quoted(by_folded[close[0]])}?"
    return f"Use {listing(map(quoted, by_folded.values()), limit=20, last='or')}." if by_folded else ""
