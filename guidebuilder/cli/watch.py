"""`fit --watch`: fits again whenever a file that the last fit read is saved."""

import gc
import sys
import time
from pathlib import Path
from typing import NoReturn

from guidebuilder.cli.changes import Snapshot, show_changes
from guidebuilder.cli.fit import show_fit
from guidebuilder.cli.interruption import stop_if_pressed
from guidebuilder.cli.terminal import refusal_text, say
from guidebuilder.errors import GuidebuilderError, listing
from guidebuilder.files import read_file
from guidebuilder.pipeline.stages import Stages

_POLL_SECONDS = 0.025

_Stamp = tuple[int, ...] | None


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class _Files:
    """Asked for by name each time, so saving by rename, network drives and files yet to come need nothing special."""

    def __init__(self) -> None:
        self.stamps: dict[Path, _Stamp] = {}

    def read(self, path: Path, limit: int) -> bytes:
        self.stamps.setdefault(path, _stamp(path))  # before reading, so that a save during the fit is not missed
        return read_file(path, limit)

    def wait(self) -> list[Path]:
        """Gives those that were saved, once they have stopped changing."""
        before = now = self.stamps
        while now == self.stamps or now != before:
            stop_if_pressed()
            time.sleep(_POLL_SECONDS)
            before, now = now, {path: _stamp(path) for path in self.stamps}
        return [path for path in now if now[path] != self.stamps[path]]


def watch(study: Path, survey: Path | None, compare: bool) -> NoReturn:
    """The changes come last, where they stay in sight. Earlier fits remain above, to scroll back to."""
    last: Snapshot | None = None
    cause = ""
    while True:
        files, number = _Files(), last.number + 1 if last else 1
        say(f"==== Fit {number}, {time.strftime('%H:%M:%S')}{cause} ".ljust(80, "=") + "\n")
        try:
            stages = Stages.from_files(study, survey, files.read)
            show_fit(stages, compare, as_json=False)
        except GuidebuilderError as error:
            say(refusal_text(error))
            say("\nNo new tables." + (f" Those above are still of fit {last.number}." if last else ""))
        else:
            earlier, last = last, Snapshot.of(number, stages)
            if earlier:
                show_changes(earlier, last)
        say(f"\nWatching {_names(list(files.stamps))}. Ctrl-C ends it.\n")
        sys.stdout.flush()
        gc.collect()  # now, so that a day of fits neither piles up nor pauses for it
        cause = f", after a change to {_names(files.wait())}"


def _names(paths: list[Path]) -> str:
    return listing(path.name for path in paths)
