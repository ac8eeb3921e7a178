"""Progress in a terminal: a line for each phase, and the time left for the whole command."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from rich.progress_bar import ProgressBar
from rich.table import Table

from guidebuilder.progress import Phase

# What Musterstadt takes on two cores. Only the proportions count once the first phases have shown the pace.
_USUAL_SECONDS: dict[str, float] = {
    Phase.READING: 0.4,
    Phase.SIGNATURES: 0.3,
    Phase.EVIDENCE: 1.6,
    Phase.CHALLENGERS: 3.3,
    Phase.HELD_OUT: 6.4,
    Phase.EXPLANATIONS: 0.9,
    Phase.DOCUMENTS: 5.4,
    Phase.COMPARING: 3.3,
}
_BELIEF = 5  # seconds at the usual pace that count with those seen, so that a few quick steps promise nothing


@dataclass
class _Run:
    phase: str
    started: float
    total: int
    done: int = 0
    advanced: float = 0

    @property
    def usual(self) -> float:
        return _USUAL_SECONDS.get(self.phase, 1)


class Bars:
    """`plan` has the phases that may come, in their order. Those that the work leaves out are dropped."""

    def __init__(self, plan: Sequence[str]) -> None:
        self._ahead, self._runs = list(plan), list[_Run]()

    def advance(self, phase: str, done: int, total: int, now: float) -> None:
        if not self._runs or self._runs[-1].phase != phase:
            if phase in self._ahead:
                self._ahead = self._ahead[self._ahead.index(phase) + 1 :]
            self._runs.append(_Run(phase, now, total))
        run = self._runs[-1]
        run.done, run.total, run.advanced = done, total, now

    def seconds_left(self, now: float) -> float:
        """The running phase goes by its own pace. The others take their usual time, scaled by the pace so far."""
        *finished, run = self._runs
        taken = run.advanced - run.started
        usual = sum(one.usual for one in finished) + run.usual * run.done / (run.total or 1)
        pace = (_BELIEF + run.advanced - self._runs[0].started) / (_BELIEF + usual)
        end = run.started + (taken * run.total / run.done if run.done else run.usual * pace)
        return max(end - now, 0) + pace * sum(_USUAL_SECONDS[phase] for phase in self._ahead)

    def _ends(self, now: float) -> list[float]:
        return [*(run.started for run in self._runs[1:]), now]

    def __rich__(self) -> Table:
        lines, now = Table.grid(padding=(0, 2)), time.monotonic()
        runs = list(self._runs)  # this is drawn on another thread
        for run, end in zip(runs, self._ends(now), strict=False):
            running = run is runs[-1]
            bar = ProgressBar(run.total, run.done if running else run.total, width=24, pulse=running and not run.done)
            count = f"{run.done:,} of {run.total:,}" * (run.total > 1) if running else "done"
            lines.add_row(run.phase, bar, count, _clock(end - run.started))
        if runs:
            lines.add_row(f"About {_clock(max(self.seconds_left(now), 1))} left", "Ctrl-C stops it")
        return lines


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))
