"""What `build`, `update`, `verify` and `demo` print."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from guidebuilder.cli.signed import explained
from guidebuilder.cli.terminal import say, say_if_synthetic
from guidebuilder.errors import listing

if TYPE_CHECKING:
    from guidebuilder.audit.verdict import Verdict
    from guidebuilder.pipeline.build import Build
    from guidebuilder.pipeline.update import Updated


def build_data(built: "Build | Updated") -> dict[str, Any]:
    signature = {"signed": built.signer is not None, "signer": built.signer, "level": built.level}
    return {
        "folder": str(built.folder),
        **signature,
        "notices": built.notices,
        "open_duties": built.open_duties,
        **dict(built.results),
    }


def show_build(built: "Build") -> None:
    sample = built.results.sample
    _show_published(built, f"{sample.n_used:,} of {sample.n_read:,} rows used.")


def show_update(updated: "Updated") -> None:
    factor, sample = updated.results.factor, updated.results.sample
    rows = f" {sample.n_used:,} of {sample.n_read:,} rows used." if sample else ""
    change = f"euro amounts × {factor} ({factor - 1:+.2%})"
    _show_published(updated, f"updated to {updated.guide.reference_date}, {change}.{rows}")


def _show_published(built: "Build | Updated", outcome: str) -> None:
    say_if_synthetic(built.guide.synthetic)
    for notice in built.notices:
        say(f"Note: {notice}")
    if built.open_duties:
        say("The justification prints what is open on the legal checklist:")
        say("".join(f"  {duty}\n" for duty in built.open_duties))
    say(f"{built.guide.municipality}: {outcome}")
    say(f"To publish:      {built.folder / 'public'}")
    say(f"For auditors:    {built.archive}")
    if built.results.sample:
        say(f"For the office:  the lists of excluded and flagged rows in {built.archive.parent}")
    if built.level:
        say(f"The PDFs are signed by {built.signer} ({explained(built.level)}).\n")
    else:
        say("The PDFs are UNSIGNED, so the archive will not pass verify. After review, run guidebuilder sign.\n")


def show_verdict(verdict: "Verdict") -> None:
    say_if_synthetic(verdict.synthetic)
    for check in verdict.checks:
        findings = f"\n{'':28}".join(line.partition("\n")[0] for line in (*check.findings, *check.remarks))
        say(f"{check.name:<14}{check.status:<14}{findings}")
    say(f"\n{'Verified' if verdict.passed else 'NOT VERIFIED'}{', without the challengers (--quick)' * verdict.quick}.")
    if verdict.only_copies_failed:
        say("Only your copies FAILED. Get them again, or verify without them to judge the archive alone.")
    elif not verdict.passed:
        failed = listing(check.name for check in verdict.checks if check.status == "failed")
        say(f"FAILED: {failed}." if failed else "No check failed, but one or more stay open.")
    for limit in verdict.not_shown:
        say(limit)


def show_demo_steps(built: "Build", certificate: Path) -> None:
    answers = [f"{name}={answer}" for name, answer in built.results.tables.example.items()]
    say(f"\nThe study and the raw survey are in {certificate.parent}. Try:")
    for command in (
        ["check", certificate.parent / "study.toml"],
        ["verify", built.archive, "--trust", certificate],
        ["assess", built.folder / "public" / "guide.json", *answers],
    ):
        say(f"  guidebuilder {shlex.join(map(str, command))}")
