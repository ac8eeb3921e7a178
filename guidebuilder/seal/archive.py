"""archive.zip and its manifest. An archive is untrusted: it is read into memory and never unpacked to disk."""

import hashlib
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from guidebuilder.errors import GuidebuilderError, quoted, read_file

MANIFEST = "MANIFEST.sha256"
GUIDE = "guide.json"
RESULTS = "results.json"
PDFS = ("guide.pdf", "justification.pdf")

MAX_BYTES = 4_000_000_000
MAX_MEMBERS = 200


class DamagedArchiveError(GuidebuilderError):
    """A zip file whose members cannot be read as they were written."""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def manifest(members: Mapping[str, bytes]) -> bytes:
    """In the form that `sha256sum -c` reads. The PDFs print its digest, so it cannot list them."""
    listed = sorted(set(members) - {MANIFEST, *PDFS})
    return "".join(f"{digest(members[name])}  {name}\n" for name in listed).encode()


def manifest_findings(members: Mapping[str, bytes]) -> Iterator[str]:
    yield from (f"{name} is missing" for name in (MANIFEST, *PDFS) if name not in members)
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
    return stream.getvalue()


def unpack(path: Path) -> dict[str, bytes]:
    try:
        package = zipfile.ZipFile(io.BytesIO(content := read_file(path, MAX_BYTES)))
    except GuidebuilderError:
        raise
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        kind = DamagedArchiveError if content.startswith(b"PK") else GuidebuilderError
        raise kind(f"{path}: is not a whole zip file. Name restricted/archive.zip of a build.") from error
    entries = package.infolist()
    if len(entries) > MAX_MEMBERS or sum(entry.file_size for entry in entries) > MAX_BYTES:
        raise GuidebuilderError(
            f"{path}: is past the limits of {MAX_MEMBERS} members and {MAX_BYTES / 1e9:.0f} GB unpacked."
        )
    if repeated := [name for name, count in Counter(package.namelist()).items() if count > 1]:
        raise DamagedArchiveError(*(f"{quoted(name)} is in the archive twice" for name in repeated))
    return {entry.filename: _member(package, entry) for entry in entries}


def _member(package: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    # Only for these two methods does zipfile stop unpacking at the size asked for.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise DamagedArchiveError(f"{quoted(entry.filename)} is compressed in a way that no build uses")
    try:
        with package.open(entry) as stream:
            return stream.read(entry.file_size + 1)
    except Exception as error:  # zipfile and zlib have no common base class
        raise DamagedArchiveError(f"{quoted(entry.filename)} is damaged: {error}") from error
