"""Cuts a page's drawing into operations. The libraries make an object of every operand, which takes seconds.

Comments, inline images and nested brackets, which programs read differently and we never write, are refused.
"""

import io
import re
from collections.abc import Iterator

from pyhanko.pdf_utils.generic import read_string_from_stream

from guidebuilder.audit.pages.glyphs import UnlikeOursError

_NAME = rb"/[^\s\0()<>\[\]{}/%]*+"
_DIGITS, _LITERAL = rb"[0-9A-Fa-f\s]*+", rb"\((?:[^()\\]|\\.)*+\)"
_OPERAND = rb"[-+.\d\s\[\]]++|<<|>>|%b|<%b>|%b" % (_NAME, _DIGITS, _LITERAL)
_OPERATION = re.compile(rb"(?P<operands>(?:%b)*+)(?P<operator>(?!BI)[A-Za-z*'\"]++)(?![^\s/\[<(])" % _OPERAND, re.S)
_STRINGS, _FIRST_NAME = re.compile(rb"<(%b)>|(%b)" % (_DIGITS, _LITERAL), re.S), re.compile(_NAME)


def operations(drawing: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The operands as they are written, and the operator."""
    end = 0
    while found := _OPERATION.match(drawing, end):
        yield found["operands"], found["operator"]
        end = found.end()
    if drawing[end:].strip():
        raise UnlikeOursError("has something drawn on it that is no part of the document")


def name(operands: bytes) -> str:
    return bytes(_FIRST_NAME.findall(operands)[0]).decode()


def shown(operands: bytes) -> bytes:
    """The strings among the operands, joined."""
    return b"".join(
        read_string_from_stream(io.BytesIO(literal)).original_bytes if literal else bytes.fromhex(digits.decode())
        for digits, literal in _STRINGS.findall(operands)
    )
