"""Reads a zip file only if every program would find the same in it.

A zip file says most things twice, in its directory and before each member, and programs differ in which they believe.
"""

import io
import stat
import struct
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from guidebuilder.errors import GuidebuilderError, quoted

_END = struct.Struct("<4s4x2H2LH")
_END_64 = struct.Struct("<4s20x4Q4s4xQ4x")  # with the locator that follows it
_HEADER = struct.Struct("<4s2x2H4x3L2H")
_UNKNOWN = 0xFFFFFFFF
_ENCRYPTED, _SIZES_FOLLOW, _UTF_8 = 0x41, 0x8, 0x800
_SECOND_NAME = 0x7075
_DOS_NO_FILE = 0x18
_MAX_ENTRY_BYTES = 4096
_STRAY = "the archive has bytes that belong to no member"


class AmbiguousZipError(GuidebuilderError):
    """Other programs could unpack something else than we read."""


def directory(file: BinaryIO) -> tuple[int, int]:
    """How many members the end of the file announces, and where their directory starts."""
    end = file.seek(max(0, file.seek(0, io.SEEK_END) - _END.size))
    magic, here, count, size, start, comment = _END.unpack(file.read())
    if magic != b"PK\5\6" or comment:
        if zipfile.is_zipfile(file):
            raise AmbiguousZipError(_STRAY)
        raise zipfile.BadZipFile
    if end >= _END_64.size:
        file.seek(end - _END_64.size)
        magic, *wide, locator, position = _END_64.unpack(file.read(_END_64.size))
        if locator == b"PK\6\7":
            end -= _END_64.size
            agree = all(
                short in (long, 0xFFFF, _UNKNOWN) for short, long in zip((here, count, size, start), wide, strict=True)
            )
            if magic != b"PK\6\6" or position != end or not agree:
                raise AmbiguousZipError("the archive has two directories")
            here, count, size, start = wide
    if here != count or start + size != end or size > count * _MAX_ENTRY_BYTES:
        raise AmbiguousZipError(_STRAY)
    return count, start


def entries(file: BinaryIO, count: int) -> list[zipfile.ZipInfo]:
    """In the order in which the members lie in the file."""
    found = zipfile.ZipFile(file).infolist()
    if len(found) != count:
        raise AmbiguousZipError("the archive's directory lists other members than it announces")
    # Windows and macOS unpack names that differ only in case or composition to one file.
    names = Counter(unicodedata.normalize("NFC", entry.filename).casefold() for entry in found)
    if repeated := [f"{quoted(name)} is in the archive twice" for name, times in names.items() if times > 1]:
        raise AmbiguousZipError(*repeated)
    return sorted(found, key=lambda entry: entry.header_offset)


def members(file: BinaryIO, listed: Sequence[zipfile.ZipInfo], directory_start: int) -> dict[str, bytes]:
    """The members have to fill the file from its first byte to the directory, without gap or overlap."""
    starts = [*(entry.header_offset for entry in listed), directory_start]
    if starts[0] != 0 or starts != sorted(starts):
        raise AmbiguousZipError(_STRAY)
    file.seek(0)
    return {entry.filename: _member(file, entry, end) for entry, end in zip(listed, starts[1:], strict=True)}


def _member(file: BinaryIO, entry: zipfile.ZipInfo, end: int) -> bytes:
    def require(condition: object, fault: str) -> None:
        if not condition:
            raise AmbiguousZipError(f"{quoted(entry.filename)} {fault}")

    magic, flags, method, *figures, name_length, extra_length = _HEADER.unpack(file.read(_HEADER.size))
    name = file.read(name_length).decode("utf-8" if flags & _UTF_8 else "cp437")
    extras = {*_extra_fields(file.read(extra_length)), *_extra_fields(entry.extra)}
    true = (entry.CRC, entry.compress_size, entry.file_size)
    deferred = (0, _UNKNOWN) if flags & _SIZES_FOLLOW else (_UNKNOWN,) if entry.extract_version >= 45 else ()
    agree = all(stated in (value, *deferred) for stated, value in zip(figures, true, strict=True))
    require(name == entry.filename == entry.orig_filename and _SECOND_NAME not in extras, "has a second name")
    require(
        agree and (magic, flags, method) == (b"PK\3\4", entry.flag_bits, entry.compress_type),
        "is described in two ways",
    )
    plain = stat.S_IFMT(entry.external_attr >> 16) in (0, stat.S_IFREG) and not entry.external_attr & _DOS_NO_FILE
    require(plain, "is a link, folder or device, not a file")
    deflated = method == zipfile.ZIP_DEFLATED
    # Without its size in front, the end of a stored member is anyone's guess.
    stored = method == zipfile.ZIP_STORED and not flags & _SIZES_FOLLOW
    require((deflated or stored) and not flags & _ENCRYPTED, "is packed in a way that no build uses")
    require(0 <= end - file.tell() - entry.compress_size <= 24, "overlaps another member, or hides one")
    content = file.read(entry.compress_size)
    trailers = (
        [struct.pack(form, b"PK\7\x08", *true) for form in ("<4s3L", "<4sL2Q")] if flags & _SIZES_FOLLOW else [b""]
    )
    require(file.read(end - file.tell()) in trailers, "is followed by bytes that belong to no member")
    if deflated:
        stream = zlib.decompressobj(-zlib.MAX_WBITS)
        try:
            content = stream.decompress(content, entry.file_size + 1)
        except zlib.error:
            require(False, "is damaged")
        require(stream.eof and not stream.unused_data, "is damaged, or holds more than its stated size")
    require((zlib.crc32(content), len(content)) == (entry.CRC, entry.file_size), "is damaged: its checksum is wrong")
    return content


def _extra_fields(extra: bytes) -> Iterator[int]:
    while len(extra) >= 4:
        kind, length = struct.unpack_from("<2H", extra)
        yield kind
        extra = extra[4 + length :]
