"""Writes a build so that it appears whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from guidebuilder.errors import GuidebuilderError, listing, writing

_OURS = {
    "public": {"guide.pdf", "justification.pdf", "guide.json", "results.json"},
    "restricted": {"archive.zip", "exclusions.csv", "flagged.csv", "pseudonyms.csv"},
}


def require_free(folder: Path, replace: bool) -> None:
    """Files other than public/ and restricted/ may lie in the folder. They are never touched."""
    if folder.exists() and not folder.is_dir():
        raise GuidebuilderError(f"{folder}: is a file. Name a folder for the build.")
    earlier = [folder / part for part in _OURS if (folder / part).exists()]
    if earlier and not replace:
        raise GuidebuilderError(f"{folder}: already holds a build. Name another folder, or add --replace.")
    foreign = [
        path
        for part in earlier
        for path in (part.iterdir() if part.is_dir() else [part])
        if path.name not in _OURS[part.name]
    ]
    if foreign:
        raise GuidebuilderError(f"{listing(foreign)}: not part of a build, and would be lost. Move it away first.")


def publish(folder: Path, public: Mapping[str, bytes], restricted: Mapping[str, bytes], replace: bool) -> None:
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=".building-", dir=folder))
        try:
            _write(staging / "public", public, 0o777)
            _write(staging / "restricted", restricted, 0o700)
            require_free(folder, replace)
            _move_in(staging, folder, replace)
        finally:
            shutil.rmtree(staging)


def _write(folder: Path, files: Mapping[str, bytes], mode: int) -> None:
    folder.mkdir(mode)
    for name, content in files.items():
        with open(folder / name, "xb", opener=lambda path, flags: os.open(path, flags, mode & 0o666)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())


def _move_in(staging: Path, folder: Path, replace: bool) -> None:
    """The public files leave first and arrive last, so they never stand without their own archive."""
    moves = [(folder / part, staging / f"earlier-{part}") for part in _OURS if replace and (folder / part).exists()]
    moves += [(staging / part, folder / part) for part in reversed(_OURS)]
    done: list[tuple[Path, Path]] = []
    try:
        for source, target in moves:
            source.rename(target)  # fails where another build got there first
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise
