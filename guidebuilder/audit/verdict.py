"""The outcome of an audit: one answer for each question."""

from collections.abc import Iterable
from datetime import date
from itertools import islice
from typing import ClassVar, Literal, Self

from guidebuilder.guide.labels import Language
from guidebuilder.records import Record
from guidebuilder.report.wording import wording

_MOST_FINDINGS = 8
_OF_COPIES = ("signature", "binding", "documents")  # in the other checks, an archive's own text can start a finding


class Check(Record):
    """A check is "not verified" if it differs for what may be an innocent reason. `remarks` change no status."""

    name: str
    status: Literal["passed", "failed", "not verified", "skipped"]
    findings: tuple[str, ...]
    remarks: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, findings: Iterable[str], holds: str) -> Self:
        """Passed, with the statement `holds`, unless there are findings."""
        found = list(islice(findings, _MOST_FINDINGS + 1))
        if len(found) > _MOST_FINDINGS:
            found[-1] = "and more"
        return cls(name=name, status="failed" if found else "passed", findings=tuple(found or [holds]))

    @classmethod
    def skipped(cls, name: str, why: str) -> Self:
        return cls(name=name, status="skipped", findings=(why,))


class Subject(Record):
    """What was checked. `trusted` has the name on each of the auditor's certificates, by its fingerprint."""

    OF_GUIDE: ClassVar = ("municipality", "title", "reference_date", "language", "synthetic")

    file: str
    trusted: dict[str, str]
    digests: dict[str, str] = {}
    municipality: str = ""
    title: str = ""
    reference_date: date | None = None
    language: Language = "de"
    synthetic: bool = False


class Verdict(Record):
    """`passed` only if every check ran and passed. With `quick`, the auditor chose to leave out what takes long."""

    passed: bool
    quick: bool
    only_copies_failed: bool
    checks: tuple[Check, ...]
    subject: Subject
    synthetic: bool
    not_shown: tuple[str, ...]

    @classmethod
    def of(cls, checks: Iterable[Check], subject: Subject, quick: bool = False, copies: Iterable[str] = ()) -> Self:
        """`copies` are the names of the files that the auditor brought."""
        checks, starts = tuple(checks), tuple(f"{name}: " for name in copies)
        faults = [(check.name, line) for check in checks if check.status == "failed" for line in check.findings]
        return cls(
            passed=all(check.status == "passed" for check in checks),
            quick=quick,
            only_copies_failed=bool(faults) and all(n in _OF_COPIES and line.startswith(starts) for n, line in faults),
            checks=checks,
            subject=subject,
            synthetic=subject.synthetic,
            not_shown=tuple(text for key, text in wording("en")["audit"]["limits"].items() if quick or key != "quick"),
        )

    def __bool__(self) -> bool:
        return self.passed

    def __getitem__(self, name: str) -> Check:
        return next(check for check in self.checks if check.name == name)
