"""archive.zip and its manifest. An archive is untrusted: it is read into memory and never unpacked to disk."""

import hashlib
import io
import re
import stat
import struct
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from guidebuilder.errors import GuidebuilderError, quoted
from guidebuilder.seal import zips

MANIFEST = "MANIFEST.sha256"
GUIDE = "guide.json"
RESULTS = "results.json"
PDFS = ("guide.pdf", "justification.pdf")

MAX_BYTES = 4_000_000_000
MAX_MEMBERS = 200
MAX_EXPANSION = 100
_ALWAYS_ALLOWED_BYTES = 100_000_000

# What leads outside the folder, or names another file once Windows or a terminal has read it.
_UNSAFE_NAME = re.compile(r"^$|^/|//|[\\:\x00-\x1f\x7f]|[. ](/|$)|/$")


class DamagedArchiveError(GuidebuilderError):
    """A zip file whose members cannot be read as they were written."""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def member(members: Mapping[str, bytes], name: str) -> bytes:
    if name not in members:
        raise GuidebuilderError(f"{quoted(name)} is missing from the archive.")
    return members[name]


def digests(members: Mapping[str, bytes]) -> dict[str, str]:
    """Those that each PDF prints."""
    return {name: digest(members.get(name, b"")) for name in (MANIFEST, GUIDE)}


def manifest(members: Mapping[str, bytes]) -> bytes:
    """In the form that `sha256sum -c` reads. The PDFs print its digest, so it cannot list them."""
    listed = sorted(set(members) - {MANIFEST, *PDFS})
    return "".join(f"{digest(members[name])}  {name}\n" for name in listed).encode()


def manifest_findings(members: Mapping[str, bytes]) -> Iterator[str]:
    yield from (f"{name} is missing" for name in (MANIFEST, *PDFS) if name not in members)
    yield from (f"{quoted(name)} is not a plain file name" for name in members if _UNSAFE_NAME.search(name))
    if MANIFEST not in members or members[MANIFEST] == manifest(members):
        return
    lines = re.findall(r"(?m)^([0-9a-f]{64})  (.+)$", members[MANIFEST][:100_000].decode(errors="replace"))
    listed = {name: stated for stated, name in lines}
    findings = [f"{quoted(name)} is missing" for name in listed if name not in members]
    for name in sorted(set(members) - {MANIFEST, *PDFS}):
        if name not in listed:
            findings.append(f"{quoted(name)} is not in the manifest")
        elif listed[name] != digest(members[name]):
            findings.append(f"{quoted(name)} was changed: its digest is not the manifest's")
    yield from findings or [f"{MANIFEST} was changed: it has repeated or foreign lines"]


def pack(members: Mapping[str, bytes]) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as package:
        for name in sorted(members):
            entry = zipfile.ZipInfo(name, (1980, 1, 1, 0, 0, 0))
            entry.external_attr = 0o100600 << 16
            package.writestr(entry, members[name], zipfile.ZIP_DEFLATED)
    _require_limits("The archive", len(members), sum(map(len, members.values())), stream.tell())
    return stream.getvalue()


def unpack(path: Path) -> dict[str, bytes]:
    """Sizes are judged from the directory at the file's end, before any member is read."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise GuidebuilderError(f"{path}: is not a file. Name restricted/archive.zip of a build.")
        with path.open("rb") as file:
            return _unpack(file, path)
    except OSError as error:
        raise GuidebuilderError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error


def _unpack(file: BinaryIO, path: Path) -> dict[str, bytes]:
    size = file.seek(0, io.SEEK_END)
    try:
        count, directory_start = zips.directory(file)
        _require_limits(path, count, size, size)
        entries = zips.entries(file, count)
        _require_limits(path, count, sum(entry.file_size for entry in entries), size)
        return zips.members(file, entries, directory_start)
    except zips.AmbiguousZipError as error:
        raise DamagedArchiveError(*error.problems) from error
    except GuidebuilderError:
        raise
    except (zipfile.BadZipFile, ValueError, NotImplementedError, struct.error) as error:
        file.seek(0)
        if file.read(2) == b"PK":
            raise DamagedArchiveError(f"{path}: is not a whole zip file. Ask for it again.") from error
        raise GuidebuilderError(f"{path}: is not a zip file. Name restricted/archive.zip of a build.") from error


def _require_limits(name: object, count: int, unpacked: int, packed: int) -> None:
    if count > MAX_MEMBERS or unpacked > min(MAX_BYTES, max(_ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed)):
        raise GuidebuilderError(
            f"{name}: is past the limits of {MAX_MEMBERS} members, {MAX_BYTES / 1e9:.0f} GB unpacked, "
            f"and {MAX_EXPANSION} times its packed size."
        )
