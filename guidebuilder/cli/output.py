"""A file that the user names for a command to write."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from guidebuilder.errors import GuidebuilderError, listing
from guidebuilder.files import replace_file, write_new, writing


@dataclass(frozen=True)
class Output:
    path: Path
    replace: bool

    def require_free(self, suffixes: Sequence[str], inputs: Iterable[Path | None]) -> None:
        """Before the work, so that nobody waits for a refusal."""
        if self.path.suffix.lower() not in suffixes:
            raise GuidebuilderError(f"{self.path}: the name of this file must end in {listing(suffixes, last='or')}.")
        with writing(self.path):
            if not self.path.exists():
                return
            if any(file and file.exists() and file.samefile(self.path) for file in inputs):
                raise GuidebuilderError(f"{self.path}: is also read by this command. Name another file.")
        if not self.replace:
            raise GuidebuilderError(f"{self.path}: is there already. Name another file, or add --replace.")

    def save(self, parts: Iterable[bytes]) -> None:
        with writing(self.path):
            path = self.path.resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            (replace_file if self.replace and path.exists() else write_new)(path, parts)
