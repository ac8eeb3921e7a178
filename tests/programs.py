"""The independent programs that scripts/install-test-tools.sh installs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[1] / ".tools"


def required(found, name):
    """Skips the test without it, except in CI, where a missing check must not pass unseen."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed; `make test` says how")
    return found


def program(name):
    return required(shutil.which(name), name)


def verapdf_faults(*pdfs):
    """What veraPDF has to say, unless each file is both PDF/A-2a and PDF/UA-1."""
    command = required(shutil.which("verapdf", path=TOOLS / "verapdf" / "bin"), "veraPDF")
    # Without a flavour it checks each standard that the file claims.
    java = {"JAVA_HOME": str(TOOLS / "verapdf" / "lib" / "jvm"), "JAVA_OPTS": "-XX:TieredStopAtLevel=1"}
    result = subprocess.run(
        [command, "--format", "text", "-v", *pdfs], capture_output=True, text=True, env=os.environ | java
    )
    passed = {f"PASS {Path(pdf).resolve()} {flavour}" for pdf in pdfs for flavour in ("2a", "ua1")}
    return "" if set(result.stdout.splitlines()) == passed else result.stdout + result.stderr or "no output"
