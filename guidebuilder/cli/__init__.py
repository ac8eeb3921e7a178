"""The command line. Only this part prints and sets exit codes."""

import gc
import io
import os
import sys

from guidebuilder.cli.interruption import ended_by_ctrl_c
from guidebuilder.errors import GuidebuilderError

VERIFICATION_FAILED = 1
UNUSABLE_INPUT = 2


def main() -> None:
    """The program. Its settings hold for the whole process."""
    with ended_by_ctrl_c():
        # Our matrices are narrow, so threads in the linear algebra cost more than they save. Challengers use processes.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # Windows writes to files in a code page without ρ or ≥
        # Imports and page layout make many objects and little garbage. Searching them often slows both.
        gc.set_threshold(50_000)
        try:
            run_command()
        finally:
            gc.freeze()  # nor are they searched on the way out


def run_command() -> None:
    from guidebuilder.cli.commands import app
    from guidebuilder.cli.terminal import refusal_text

    try:
        app(prog_name="guidebuilder")
    except GuidebuilderError as error:
        print(refusal_text(error), file=sys.stderr)
        sys.exit(UNUSABLE_INPUT)
