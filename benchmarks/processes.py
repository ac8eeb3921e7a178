"""Times whole processes, and adds up the memory of their workers. It reads /proc, so it needs Linux."""

import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from threading import Event, Thread

_SAMPLE_SECONDS = 0.02  # so a peak in the last moment of a process can be missed


@dataclass(frozen=True)
class Cost:
    """`cpu` and `megabytes` include the workers."""

    seconds: float
    cpu: float
    megabytes: float


def measure(command: Sequence[object], runs: int = 1) -> Cost:
    """The median times and the highest peak of `runs`."""
    costs = [_once([str(word) for word in command]) for _ in range(runs)]
    return Cost(median(c.seconds for c in costs), median(c.cpu for c in costs), max(c.megabytes for c in costs))


def _once(command: list[str]) -> Cost:
    peaks, ended = [0.0], Event()

    def sample() -> None:
        while not ended.wait(_SAMPLE_SECONDS):
            peaks.append(_megabytes(process.pid))

    with tempfile.TemporaryFile() as output:
        before, start = os.times(), time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=output)
        Thread(target=sample, daemon=True).start()
        status = process.wait()
        seconds, after = time.perf_counter() - start, os.times()
        ended.set()
        if status:
            output.seek(0)
            raise RuntimeError(f"{' '.join(command)} ended with {status}:\n{output.read().decode()[-2000:]}")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(seconds, cpu, max(peaks))


def _megabytes(process: int, parents_command: bytes = b"") -> float:
    """The sum of the peaks that the kernel keeps for a process and for each of its living descendants."""
    with suppress(OSError):  # it has just ended
        folder = Path(f"/proc/{process}")
        command = (folder / "cmdline").read_bytes()
        # Until a child has started its own program, it shows its parent's memory.
        if command != parents_command and (peak := re.search(r"VmHWM:\s+(\d+)", (folder / "status").read_text())):
            children = (int(child) for file in folder.glob("task/*/children") for child in file.read_text().split())
            return int(peak[1]) * 1024 / 1e6 + sum(_megabytes(child, command) for child in children)
    return 0


def delay_after_saving(command: Sequence[object], file: Path, last_line: bytes, runs: int) -> Cost:
    """From saving `file` by rename, as editors do, until the running command has printed `last_line` again."""
    delays, peaks = [], [0.0]
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE) as process:
        try:
            for _ in range(runs + 1):
                start = time.perf_counter()
                if not any(last_line in line for line in process.stdout or ()):
                    raise RuntimeError(f"{command} has ended.")
                delays.append(time.perf_counter() - start)
                peaks.append(_megabytes(process.pid))
                (draft := file.with_suffix(".draft")).write_bytes(file.read_bytes() + b"\n")
                draft.replace(file)
        finally:
            process.send_signal(signal.SIGTERM)
    return Cost(median(delays[1:]), float("nan"), max(peaks))
