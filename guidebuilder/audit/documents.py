"""Were the PDFs made for this archive, and do they and the other public files show its figures?"""

import io
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any
from xml.etree.ElementTree import fromstring

from guidebuilder.audit.pages import page_findings
from guidebuilder.audit.verdict import Check
from guidebuilder.audit.versions import allowing_for_versions
from guidebuilder.errors import GuidebuilderError
from guidebuilder.guide.labels import WORDS
from guidebuilder.report.companions import TABLES
from guidebuilder.report.document import Document
from guidebuilder.report.wording import wording
from guidebuilder.seal import archive
from guidebuilder.seal.imprint import last_page

_HOLDS = "the PDFs' {}, the calculator and the workbook are what the archived figures give"
_MAX_SHEET_BYTES = 10_000_000
_VERSIONS = ("}fileVersion", "}calcPr")


@dataclass(frozen=True)
class Expected:
    """What the archived figures give. `documents` is told whether to mark them as signed with a test key."""

    documents: Callable[[bool], Mapping[str, Document]]
    companions: Mapping[str, bytes]


def prints_digest(pdf: bytes, name: str, digest: str) -> bool:
    return name + digest in last_page(pdf)


def check_binding(pdfs: Mapping[str, bytes], members: Mapping[str, bytes]) -> Check:
    if not pdfs:
        return Check.skipped("binding", "there is no PDF")
    findings = (finding for name, pdf in pdfs.items() for finding in _binding_findings(name, pdf, members))
    return Check.of("binding", findings, "each PDF prints the digests of this manifest and this guide.json")


def _binding_findings(name: str, pdf: bytes, members: Mapping[str, bytes]) -> Iterator[str]:
    for member, digest in archive.digests(members).items():
        if not prints_digest(pdf, member, digest):
            yield f"{name}: it does not print the digest of this archive's {member}"
    if name in archive.PDFS and _own_name(pdf) != name:
        yield f"{name}: it is another document under this name"


def check_documents(
    pdfs: Mapping[str, bytes],
    members: Mapping[str, bytes],
    expected: Callable[[], Expected],
    copies: Mapping[str, bytes],
    quick: bool,
) -> Check:
    """Against the archived guide and results. Whether those are right is for the recomputation to say.

    `copies` are published files other than PDFs, each of which must be in the archive. `quick` compares no pictures.
    """
    try:
        given = expected()
        sources = _sources(pdfs, given)
        findings = [*_companion_findings(members, given)]
        findings += [f"{name}: {fault}" for name in pdfs for fault in page_findings(pdfs[name], sources[name].html)]
    except GuidebuilderError as error:
        findings = list(error.problems)
    except Exception as error:  # forged results can break a template anywhere
        findings = [f"the archived results give no documents ({type(error).__name__})"]
    findings += [
        f"{name}: it is none of the archive's files" for name, copy in copies.items() if copy not in members.values()
    ]
    if quick or findings or not pdfs:
        return Check.of("documents", findings if pdfs else ["there is no PDF"], _HOLDS.format("text"))
    return _check_pictures(pdfs, sources, members)


def _check_pictures(pdfs: Mapping[str, bytes], sources: Mapping[str, Document], members: Mapping[str, bytes]) -> Check:
    from guidebuilder.audit.pages.pictures import picture_findings

    names = {pdf: name for name, pdf in reversed([*pdfs.items()])}  # a copy is usually the archived file
    try:
        findings = [f"{name}: {fault}" for pdf, name in names.items() for fault in picture_findings(pdf, sources[name])]
    except GuidebuilderError as error:  # this computer cannot make PDFs
        return Check(name="documents", status="not verified", findings=tuple(error.problems))
    except Exception as error:  # forged results can break a chart anywhere
        findings = [f"the charts cannot be compared ({type(error).__name__})"]
    return allowing_for_versions(Check.of("documents", findings, _HOLDS.format("text, charts and logo")), members)


def _sources(pdfs: Mapping[str, bytes], expected: Expected) -> dict[str, Document]:
    """What each PDF should have been set from."""
    documents = cache(expected.documents)
    # The mark depends on the key of the build, which the archive does not record. It only ever warns.
    marks = [wording(language)["page"]["test_mark"].replace(" ", "") for language in WORDS]
    return {
        name: documents(any(mark in last_page(pdf) for mark in marks))[name if name in archive.PDFS else _own_name(pdf)]
        for name, pdf in pdfs.items()
    }


def _companion_findings(members: Mapping[str, bytes], expected: Expected) -> Iterator[str]:
    for name, content in expected.companions.items():
        found = members.get(name, b"")
        if found != content and (name != TABLES or _cells(found) != _cells(content)):
            yield f"{name} is not what guide.json gives"


def _own_name(pdf: bytes) -> str:
    return next((name for name in archive.PDFS if name in last_page(pdf)), archive.PDFS[0])


def _cells(workbook: bytes) -> dict[str, list[Any]]:
    """Each element of the workbook's parts, but for those that name the library which packed it."""
    with suppress(Exception), zipfile.ZipFile(io.BytesIO(workbook)) as package:
        entries = [entry for entry in package.infolist() if not re.match("docProps/|xl/theme/", entry.filename)]
        if len(entries) < 30 and all(entry.compress_type == zipfile.ZIP_DEFLATED for entry in entries):
            parts = ((entry.filename, fromstring(package.open(entry).read(_MAX_SHEET_BYTES))) for entry in entries)
            return {
                f"{number} {name}": [
                    (e.tag, e.attrib, e.text, e.tail) for e in root.iter() if not e.tag.endswith(_VERSIONS)
                ]
                for number, (name, root) in enumerate(parts)
            }
    return {}
