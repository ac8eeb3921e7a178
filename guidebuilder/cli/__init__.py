"""The command line. Only this part prints and sets exit codes."""

import io
import os
import sys

from guidebuilder.errors import GuidebuilderError, printable

VERIFICATION_FAILED = 1
UNUSABLE_INPUT = 2


def main() -> None:
    # Our matrices are narrow, so threads in the linear algebra cost more than they save. Challengers use processes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Windows writes to files in a code page without ρ or ≥
    from guidebuilder.cli.commands import app

    try:
        app(prog_name="guidebuilder")
    except GuidebuilderError as error:
        count = len(error.problems)
        heading = f"{count} problems:\n\n" if count > 1 else ""
        print(heading + "\n\n".join(map(printable, error.problems)), file=sys.stderr)
        sys.exit(UNUSABLE_INPUT)
