"""Reads and writes the files that a user names. None is left half written, and none is replaced unasked."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from guidebuilder.errors import GuidebuilderError

EVERYONE, OWNER = 0o666, 0o600


def read_file(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise GuidebuilderError(f"{path}: the file is larger than the limit of {limit / 1e6:,.0f} MB.")
        return path.read_bytes()
    except OSError as error:
        raise GuidebuilderError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GuidebuilderError(f"{path}: cannot be written ({error.strerror}).") from error


def require_new(path: Path) -> None:
    """Before long work, so that it is not lost."""
    if path.exists():
        raise GuidebuilderError(f"{path}: already exists. Name another file, or move it away.")
    if not path.parent.is_dir():
        raise GuidebuilderError(f"{path}: there is no folder {path.parent}. Check the path.")


def write_new(path: Path, parts: Iterable[bytes], mode: int = EVERYONE, *, named: Path | None = None) -> None:
    """A refusal speaks of `named`, if the file is only a step on the way to that."""
    with writing(named or path):
        file = open(path, "xb", opener=partial(os.open, mode=mode & EVERYONE))  # noqa: SIM115
        try:
            with file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
        except BaseException:
            path.unlink()
            raise


def replace_file(path: Path, parts: Iterable[bytes]) -> None:
    """In one step, and open to nobody who could not read the earlier file."""
    with writing(path):
        target = path.resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}")
        write_new(draft, parts, target.stat().st_mode, named=path)
        try:
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
