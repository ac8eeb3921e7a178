"""The library versions that an archive claims. They can explain a difference, and never excuse it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from guidebuilder.audit.verdict import Check
from guidebuilder.errors import listing
from guidebuilder.report.notes import ENVIRONMENT, dependencies, environment

_MAX_BYTES = 20_000
_PYTHON = re.compile(rb"# Python (3\.\d\d?)\.\w{1,8} on (\w{1,20} \w{1,20})")
_PIN = re.compile(rb"([\w.-]{1,50})==(\d{1,8}(?:\.\d{1,8}){0,3}(?:(?:a|b|rc)\d{1,4})?(?:\.post\d{1,4})?)")


@dataclass(frozen=True)
class Versions:
    """What is left of environment.txt once every line is dropped that is not a plain release of a name of ours."""

    python: str | None
    system: str | None
    pins: dict[str, str]

    @classmethod
    def read(cls, content: bytes) -> Self:
        lines = content[:_MAX_BYTES].splitlines()
        heading = _PYTHON.fullmatch(lines[0]) if lines else None
        stated = {pin[1].decode(): pin[2].decode() for pin in map(_PIN.fullmatch, lines) if pin}
        pins = {name: stated[name] for name in ("guidebuilder", *dependencies()) if name in stated}
        return cls(heading and heading[1].decode(), heading and heading[2].decode(), pins)

    def advice(self, here: Self) -> list[str]:
        """How to recompute under these versions. There is none if they are those `here`."""
        theirs, ours = ({"Python": v.python, "system": v.system, **v.pins} for v in (self, here))
        other = [
            f"{name} {version} (here {ours[name]})"
            for name, version in theirs.items()
            if version and ours.get(name) not in (None, version)
        ]
        if not other:
            return []
        advice = [f"The archive claims {listing(other, 6)}. That may be the cause, but a forger could claim it too."]
        # Not guidebuilder itself: the auditor gets that from a source of their own choosing.
        if pins := [f"{name}=={version}" for name, version in self.pins.items() if name != "guidebuilder"]:
            advice.append("To settle it, install the archived versions in a new environment, and verify there:")
            advice.append(f"python{self.python or ''} -m pip install {' '.join(pins)}")
        return advice


def allowing_for_versions(check: Check, members: Mapping[str, bytes]) -> Check:
    """A check that other versions could have made fail is "not verified" where the archive claims such."""
    if check.status != "failed":
        return check
    advice = Versions.read(members.get(ENVIRONMENT, b"")).advice(Versions.read(environment()))
    return check.model_copy(update={"status": "not verified", "remarks": tuple(advice)}) if advice else check
