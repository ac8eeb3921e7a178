"""A file that the user names for a command to write."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from guidebuilder.errors import GuidebuilderError, listing, writing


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
        """An earlier file stays until the new one is whole, and hands on its permissions."""
        with writing(self.path):
            path = self.path.resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            earlier = self.replace and path.exists()
            draft = path.with_name(f".{path.name}.{os.getpid()}") if earlier else path
            draft.touch(path.stat().st_mode if earlier else 0o666, exist_ok=False)
            try:
                with draft.open("wb") as file:
                    file.writelines(parts)
                draft.replace(path)
            except BaseException:
                draft.unlink()
                raise
