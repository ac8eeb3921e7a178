"""Writes a build so that it appears whole or not at all, and an earlier one goes only once the new one stands.

Two folders cannot be replaced in one step. So for a moment both are links through one pointer, `current`, and turning
that pointer is the step. Where the system cannot do this, they are renamed in turn. In either case `_settle` can tell
from what a killed run left which build counts, and puts it in place.
"""

import ctypes
import errno
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from guidebuilder.errors import GuidebuilderError, listing, refuse
from guidebuilder.files import write_new, writing
from guidebuilder.progress import uninterrupted

PUBLIC, RESTRICTED = "public", "restricted"
ARCHIVE = "archive.zip"
RECEIPT = "challengers.json"
PUBLIC_FILES = ("guide.pdf", "justification.pdf", "calculator.html", "tables.xlsx", "guide.json", "results.json")

_OURS = {PUBLIC: PUBLIC_FILES, RESTRICTED: (ARCHIVE, "exclusions.csv", "flagged.csv", "pseudonyms.csv", RECEIPT)}
_MODES = {PUBLIC: 0o777, RESTRICTED: 0o700}
_WORK = ".building"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits for any other run that writes to the folder. The system frees the lock of one that was killed."""
    with writing(folder), FileLock(folder.resolve() / ".lock", is_singleton=True):
        _settle(folder)
        yield


def was_interrupted(folder: Path) -> bool:
    return (folder / _WORK).exists()


def require_free(folder: Path, replace: bool) -> None:
    """Files other than public/ and restricted/ may lie in the folder. They are never touched."""
    if folder.exists() and not folder.is_dir():
        raise GuidebuilderError(f"{folder}: is a file. Name a folder for the build.")
    if not any(os.path.lexists(folder / name) for name in (*_OURS, _WORK)):
        return
    with locked(folder):
        earlier = [folder / part for part in _OURS if os.path.lexists(folder / part)]
        if earlier and not replace:
            raise GuidebuilderError(f"{folder}: already holds a build. Name another folder, or add --replace.")
        foreign = [
            path
            for part in earlier
            for path in (part.iterdir() if _is_real_folder(part) else [part])
            if path.name not in _OURS[part.name] or path.is_dir()
        ]
    if foreign:
        raise GuidebuilderError(f"{listing(foreign)}: not part of a build, and would be lost. Move it away first.")


def publish(folder: Path, public: Mapping[str, bytes], restricted: Mapping[str, bytes], replace: bool) -> None:
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        require_free(folder, replace)
        with _staging(folder) as new:
            for part, files in ((PUBLIC, public), (RESTRICTED, restricted)):
                for name, content in files.items():
                    write_new(new / part / name, [content], _MODES[part], named=folder)


def amend(folder: Path, public: Mapping[str, bytes], restricted: Mapping[str, bytes]) -> None:
    """Exchange some files of a build in one step, and keep all others. Hold `locked` from the time of reading them."""
    links = [folder / part for part in _OURS if not _is_real_folder(folder / part)]
    refuse([f"{link}: is a link. Put the folder itself in its place." for link in links])
    with _staging(folder) as new:
        for part, files in ((PUBLIC, public), (RESTRICTED, restricted)):
            for path in (folder / part).iterdir():
                if path.is_dir():
                    shutil.copytree(path, new / part / path.name, symlinks=True)
                else:
                    content = files.get(path.name) or path.read_bytes()
                    write_new(new / part / path.name, [content], _MODES[part], named=folder)


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """What the caller writes to the given folder becomes the build, unless the caller fails."""
    work = folder / _WORK
    with locked(folder), uninterrupted():
        try:
            for part, mode in _MODES.items():
                (work / "new" / part).mkdir(mode, parents=True)
            yield work / "new"
            try:
                _link_parts(folder)
                (work / "next").symlink_to("new")
                (work / "next").replace(work / "current")
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO):
                    raise
                _put_in_place(folder)
                (work / "current").unlink(missing_ok=True)
                (work / "new").rename(work / "current")
        finally:
            _settle(folder)


def _link_parts(folder: Path) -> None:
    """Make each part a link through the pointer, without changing what a reader finds there."""
    work = folder / _WORK
    (work / "old").mkdir()
    _exchange(work / "old", work / "new")  # there and back, to fail before anything has moved
    _exchange(work / "old", work / "new")
    (work / "current").symlink_to("old")
    for part in _OURS:
        (link := work / "old" / part).symlink_to(Path(_WORK, "current", part))
        (_exchange if (folder / part).exists() else os.rename)(link, folder / part)


def _settle(folder: Path) -> None:
    if was_interrupted(folder):
        _put_in_place(folder)
        shutil.rmtree(folder / _WORK)


def _put_in_place(folder: Path) -> None:
    """When renamed in turn, the public files leave first and arrive last, so they never stand without their archive."""
    current = folder / _WORK / "current"
    arriving = [part for part in _OURS if _is_real_folder(current / part)]
    for part in arriving:
        if _is_real_folder(folder / part):
            (folder / part).rename(folder / _WORK / f"earlier-{part}")
    for part in reversed(_OURS):
        place = folder / part
        if part in arriving:
            (_exchange if place.is_symlink() else os.rename)(current / part, place)
        elif place.is_symlink() and place.readlink().parts[0] == _WORK:
            place.unlink()


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _exchange(first: Path, second: Path) -> None:
    swap = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None) if sys.platform == "linux" else None
    if swap is None or swap(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE):
        number = ctypes.get_errno() if swap else errno.ENOSYS
        raise OSError(number, os.strerror(number))
