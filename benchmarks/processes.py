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
    peaks, ended = dict[int, int](), Event()

    def sample() -> None:
        while not ended.wait(_SAMPLE_SECONDS):
            _note_peaks(process.pid, peaks)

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
    return Cost(seconds, cpu, sum(peaks.values()) * 1024 / 1e6)


def _note_peaks(process: int, peaks: dict[int, int]) -> None:
    """Each process's own peak, as the kernel keeps it. Their sum is more than they ever hold at one time."""
    with suppress(OSError):  # it has just ended
        if peak := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process}/status").read_text()):
            peaks[process] = int(peak[1])
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            for child in children.read_text().split():
                _note_peaks(int(child), peaks)


def delay_after_saving(command: Sequence[object], file: Path, last_line: bytes, runs: int) -> Cost:
    """From saving `file` by rename, as editors do, until the running command has printed `last_line` again."""
    delays, peaks = [], dict[int, int]()
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE) as process:
        try:
            for _ in range(runs + 1):
                start = time.perf_counter()
                if not any(last_line in line for line in process.stdout or ()):
                    raise RuntimeError(f"{command} has ended.")
                delays.append(time.perf_counter() - start)
                _note_peaks(process.pid, peaks)
                (draft := file.with_suffix(".draft")).write_bytes(file.read_bytes() + b"\n")
                draft.replace(file)
        finally:
            process.send_signal(signal.SIGTERM)
    return Cost(median(delays[1:]), float("nan"), sum(peaks.values()) * 1024 / 1e6)
