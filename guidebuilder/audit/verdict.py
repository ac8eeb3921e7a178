"""The outcome of an audit: one answer for each question."""

from collections.abc import Iterable
from itertools import islice
from typing import Literal, Self

from guidebuilder.records import Record

_MOST_FINDINGS = 8

NOT_SHOWN = (
    "No re-check can show that rents were not falsified or left out before the build.",
    "The figures printed in the PDFs are not compared with guide.json and results.json.",
    "Whether the signer's certificate has been revoked is not checked, as that needs the network.",
)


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


class Verdict(Record):
    """`passed` only if every check ran and passed."""

    passed: bool
    checks: tuple[Check, ...]
    synthetic: bool
    not_shown: tuple[str, ...] = NOT_SHOWN

    @classmethod
    def of(cls, checks: Iterable[Check], synthetic: bool = False) -> Self:
        checks = tuple(checks)
        return cls(passed=all(check.status == "passed" for check in checks), checks=checks, synthetic=synthetic)

    def __bool__(self) -> bool:
        return self.passed

    def __getitem__(self, name: str) -> Check:
        return next(check for check in self.checks if check.name == name)
