"""What later revisions did to a PDF. They may add signatures and validation data, and nothing else.

Every object that they write is either new or plays one of a few parts, and each part has keys that may change.
pyHanko's own comparison walks the whole tag tree, which takes seconds, and rejects what other signing programs write.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any
from xml.etree import ElementTree

from pyhanko.pdf_utils.generic import IndirectObject, Reference, StreamObject
from pyhanko.sign.fields import enumerate_sig_fields

from guidebuilder.seal.boxes import covers_content

_CATALOG = {"/AcroForm", "/DSS", "/Extensions", "/Metadata", "/Perms", "/Version"}
_FORM = {"/Fields", "/SigFlags", "/DA", "/DR"}
_FIELD = {"/V", "/AP", "/AS", "/F", "/Ff", "/DA", "/DR", "/Q", "/M", "/MK", "/Lock", "/Border", "/BS", "/Type"}
_ACTIONS = {"/A", "/AA"}
_TITLE = "{http://purl.org/dc/elements/1.1/}title"
_ROUNDING = 0.01  # points; programs write coordinates again with fewer digits


def foreign_changes(pdf: bytes, reader: Any, revision: int, length: int) -> Iterator[str]:
    """From a revision, which ends after `length` bytes, to the file as it is now."""
    last = reader.xrefs.total_revisions - 1
    old, new = reader.get_historical_resolver(revision), reader.get_historical_resolver(last)
    later = range(revision + 1, last + 1)
    rewritten = {one for step in later for one in reader.xrefs.explicit_refs_in_revision(step)}
    freed = {one.idnum for step in later for one in reader.xrefs.refs_freed_in_revision(step)}
    existing = {
        one.idnum: one for earlier in range(revision + 1) for one in reader.xrefs.explicit_refs_in_revision(earlier)
    }
    # A viewer that repairs a file takes the last copy of an object, whether or not a table lists it.
    present = {int(number) for number in re.findall(rb"(?<!\d)(\d{1,10})\s+\d{1,5}\s+obj", pdf[length:])}
    if (present & set(existing)) - {one.idnum for one in rewritten} or reader.xrefs.hybrid_xrefs_present:
        yield "objects were hidden in it"
    comparison = _Comparison(old, new)
    yield from comparison.changes(pdf)
    again = {one for one in rewritten if one.idnum in existing and one.idnum not in comparison.disposable}
    if (freed & set(existing)) - comparison.disposable or not all(
        one == existing[one.idnum]
        and (one.idnum in comparison.compared or _same(_version(old, one), _version(new, one)))
        for one in again
    ):
        yield "its content was changed"


class _Comparison:
    """Also collects the numbers of the objects that it has `compared`, and of those on which no page depends."""

    def __init__(self, old: Any, new: Any) -> None:
        self._old, self._new = old, new
        before, after = (
            {field.idnum: field.get_object() for _, _, field in enumerate_sig_fields(side, filled_status=True)}
            for side in (old, new)
        )
        self._signed = {number: field for number, field in after.items() if number not in before}
        self._widgets = {kid.idnum for field in self._signed.values() for kid in _items(field, "/Kids")}
        self.compared: set[int] = {old.root_ref.idnum}
        self.disposable: set[int] = set()

    def changes(self, pdf: bytes) -> Iterator[str]:
        old, new = self._old.root, self._new.root
        if self._old.root_ref != self._new.root_ref or not _same(old, new, _CATALOG):
            yield "its catalogue was changed"
            return
        if _titles(self._old) != _titles(self._new):
            yield "its title was changed"
        self.compared |= _numbers(old, "/AcroForm")
        self.disposable |= _numbers(self._old.trailer_view, "/Info") | _numbers(old, "/DSS", "/Extensions", "/Metadata")
        self.disposable |= _numbers(entry(old, "/DSS"), "/Certs", "/CRLs", "/OCSPs", "/VRI")
        yield from self._form_changes(entry(old, "/AcroForm"), entry(new, "/AcroForm"))
        for index, page in enumerate(pages(old.raw_get("/Pages"))):
            self.compared.add(page.idnum)
            before, after = page.get_object(), _version(self._new, page.reference)
            added = self._added(before, after, "/Annots") if _same(before, after, {"/Annots"}) else None
            if added is None:
                yield f"page {index + 1} was changed"
            elif any(covers_content(widget.get_object(), page, self._old, pdf, index) for widget in added):
                yield f"a signature covers something on page {index + 1}"

    def _form_changes(self, old: Any, new: Any) -> Iterator[str]:
        if not _same(old, new, _FORM) or self._added(old, new, "/Fields") is None:
            yield "its form was changed"
        for _, _, field in enumerate_sig_fields(self._old, filled_status=False):
            if field.idnum in self._signed:
                self.compared.add(field.idnum)
                self.disposable |= _numbers(entry(field.get_object(), "/AP"), "/N")
                if not _same(field.get_object(), self._signed[field.idnum], _FIELD):
                    yield "a signature field was moved or changed"

    def _added(self, old: Any, new: Any, key: str) -> list[Any] | None:
        """The new items of a list, or None unless the old ones stay and the new ones are signatures."""
        self.compared |= _numbers(old, key)
        before, after = ({item.idnum: item for item in _items(side, key)} for side in (old, new))
        added = [item for number, item in after.items() if number not in before]
        allowed = all(
            item.idnum in {*self._signed, *self._widgets}
            and not _ACTIONS & set(item.get_object())
            and item.get_object().get("/Subtype", "/Widget") == "/Widget"
            for item in added
        )
        kept = all(_same(item, after.get(number)) for number, item in before.items())
        return added if allowed and kept else None


def _numbers(dictionary: Any, *keys: str) -> set[int]:
    values = (dictionary.raw_get(key) for key in keys if key in dictionary)
    return {value.idnum for value in values if isinstance(value, IndirectObject)}


def _titles(document: Any) -> tuple[object, list[str]]:
    """A viewer shows one of them in place of the file's name."""
    reference = dict.get(document.root, "/Metadata")
    packet = ElementTree.fromstring(b"<none/>" if reference is None else _version(document, reference).data)
    return document.document_meta_view.title, [" ".join("".join(one.itertext()).split()) for one in packet.iter(_TITLE)]


def _same(old: Any, new: Any, but: set[str] | None = None) -> bool:
    """References are compared and not followed."""
    if isinstance(old, IndirectObject):
        return isinstance(new, IndirectObject) and (old.idnum, old.generation) == (new.idnum, new.generation)
    if isinstance(old, dict) and isinstance(new, dict):
        streams = [side.encoded_data if isinstance(side, StreamObject) else None for side in (old, new)]
        keys = {*old, *new} - (but or set())
        return streams[0] == streams[1] and all(_same(dict.get(old, key), dict.get(new, key)) for key in keys)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_same, list.__iter__(old), list.__iter__(new)))
    if isinstance(old, int | Decimal) and isinstance(new, int | Decimal):
        return abs(float(old) - float(new)) < _ROUNDING
    return bool(old == new)


def _version(document: Any, reference: Any) -> Any:
    return document.get_object(Reference(reference.idnum, reference.generation, document))


def entry(dictionary: Any, key: str) -> Any:
    return dictionary[key] if key in dictionary else {}  # noqa: SIM401, as `get` does not follow a reference


def _items(dictionary: Any, key: str) -> list[Any]:
    return list(list.__iter__(entry(dictionary, key) or []))


def pages(node: Any) -> Iterator[Any]:
    """References to the pages below a node of the page tree."""
    if "/Kids" not in node.get_object():
        yield node
    for kid in _items(node.get_object(), "/Kids"):
        yield from pages(kid)
