"""The visible block of a signature, in the document's language and typeface."""

import io
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from babel.dates import format_datetime
from cryptography.x509 import Certificate
from cryptography.x509.oid import NameOID
from pyhanko.pdf_utils.content import ResourceType
from pyhanko.pdf_utils.font.opentype import GlyphAccumulator
from pyhanko.pdf_utils.generic import NameObject, StreamObject
from pyhanko.stamp import BaseStamp, BaseStampStyle

from guidebuilder.report import fonts
from guidebuilder.report.wording import wording
from guidebuilder.seal.certificates import is_test, name_part, signer_name

_INK, _QUIET, _ACCENT, _ALERT = b"0.11 0.14 0.19", b"0.34 0.38 0.44", b"0.09 0.31 0.49", b"0.6 0.17 0.07"
_BAR, _INDENT = 2, 8
_SMALLEST = 5.5
_MAX_LETTERS = 120
_LEADING = 1.25
_CHARACTER_MAP = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def
/CMapName /Adobe-Identity-UCS def /CMapType 2 def
1 begincodespacerange <0000> <FFFF> endcodespacerange
{}endcmap CMapName currentdict /CMap defineresource pop end end
"""


@dataclass(frozen=True)
class _Line:
    text: str
    size: float
    colour: bytes
    weight: str = "regular"


@dataclass(frozen=True)
class BlockStyle(BaseStampStyle):
    lines: tuple[_Line, ...] = ()

    def create_stamp(self, writer: Any, box: Any, text_params: Any) -> BaseStamp:
        return _Block(writer, self, box)


def block_style(certificate: Certificate, language: str) -> BlockStyle:
    words = wording(language)["signature_block"]
    name = name_part(certificate, NameOID.COMMON_NAME) or signer_name(certificate)
    office = name_part(certificate, NameOID.ORGANIZATION_NAME)
    moment = format_datetime(datetime.now().astimezone(), words["moment"], locale=language)
    lines = (
        _Line(words["signed_by"], 7, _QUIET),
        _Line(name, 9.5, _INK, "bold"),
        _Line(words["test_key"], 7.5, _ALERT)
        if is_test(certificate)
        else _Line("" if office in name else office, 7.5, _INK),
        _Line(moment, 7.5, _INK),
        _Line(words["caveat"], 6.5, _QUIET),
    )
    return BlockStyle(border_width=0, lines=tuple(line for line in lines if line.text))


class _Font(GlyphAccumulator):
    def _format_tounicode_cmap(self) -> StreamObject:
        """One entry a glyph. pyHanko's ranges cross from code 07ff to 0800 in Fira's digits, which PDF forbids."""
        entries = (
            f"1 beginbfchar <{glyph:04x}> <{text.encode('utf-16-be').hex()}> endbfchar\n"
            for glyph, text in sorted(self._cid_to_unicode.items())
        )
        return StreamObject(stream_data=_CHARACTER_MAP.format("".join(entries)).encode())


class _Block(BaseStamp):
    def _render_inner_content(self) -> list[bytes]:
        faces = {weight: self._font(weight) for weight in ("regular", "bold")}
        height = sum(_LEADING * line.size for line in self.style.lines)
        top = (self.box.height + height) / 2
        commands = [b"%s rg 0 0 %g %g re f" % (_ACCENT, _BAR, self.box.height)]
        for line in self.style.lines:
            commands.append(self._text(line, top - 0.95 * line.size, faces[line.weight]))
            top -= _LEADING * line.size
        return commands

    def _font(self, weight: str) -> GlyphAccumulator:
        font = _Font(self._ensure_writer, io.BytesIO(fonts.FILES[weight].read_bytes()), font_size=1)
        for table in ("GPOS", "GSUB", "GDEF"):  # not embedded, but parsing them for the subset takes a second
            del font.tt[table]
        self.set_resource(ResourceType.FONT, NameObject(f"/{weight}"), font.as_resource())
        return font

    def _text(self, line: _Line, baseline: float, font: Any) -> bytes:
        """A long line is set smaller, and then cut. PDF/A allows no character that the font lacks."""
        known = font.tt.getBestCmap()
        letters = unicodedata.normalize("NFC", line.text[:_MAX_LETTERS])
        text = "".join(letter if ord(letter) in known and letter.isprintable() else "?" for letter in letters)
        room = self.box.width - _INDENT
        while (shaped := font.shape(text, with_actual_text=False)).x_advance * _SMALLEST > room:
            text = text[:-2] + "…"
        size = min(line.size, room / shaped.x_advance)
        place = b"%s rg /%s %g Tf %g %g Td" % (line.colour, line.weight.encode(), size, _INDENT, baseline)
        return b"BT %s %s ET" % (place, shaped.graphics_ops)
