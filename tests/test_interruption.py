"""Progress in a terminal, and Ctrl-C as a terminal sends it: to the whole process group."""

import os
import re
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import town, write_study

from guidebuilder.challengers.trials import guarded
from guidebuilder.cli.bars import Bars
from guidebuilder.progress import BUILD, Phase
from guidebuilder.seal import folder

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it looks for processes in /proc")


def running_in(group):
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, own_group, *_ = path.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        if int(own_group) == group and state != "Z":
            yield path.parent.name


def interrupted(arguments, at, processes=1):
    """Presses Ctrl-C once the terminal shows `at` and so many processes run. Gives the status and the screen."""
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "guidebuilder", *map(str, arguments)]
    process = subprocess.Popen(
        command, stdout=terminal, stderr=terminal, start_new_session=True, env=os.environ | {"TERM": "xterm"}
    )
    shown, pressed, deadline = b"", False, time.monotonic() + 200
    try:
        while (
            (ready := select.select([screen], [], [], 0.05)[0])
            or process.poll() is None
            or any(running_in(process.pid))
        ):
            assert time.monotonic() < deadline, shown[-2000:]
            shown += os.read(screen, 65536) if ready else b""
            if not pressed and at.encode() in shown and len(list(running_in(process.pid))) >= processes:
                os.killpg(process.pid, signal.SIGINT)
                pressed = True
    finally:
        if any(running_in(process.pid)):
            os.killpg(process.pid, signal.SIGKILL)
        os.close(screen)
        os.close(terminal)
    return process.returncode, shown.decode()


@on_linux
@pytest.mark.parametrize(
    ("at", "jobs"), [(Phase.EVIDENCE, 2), (Phase.CHALLENGERS, 2), (Phase.CHALLENGERS, 1), (Phase.DOCUMENTS, 2)]
)
def test_ctrl_c_ends_a_build_with_its_workers_and_writes_nothing(tmp_path, at, jobs):
    # This network would train for far longer than the test waits.
    endless = {"hidden_layer_sizes": [512, 512], "max_iter": 5000}
    network = {"models": ["mlp"], "parameters": {"mlp": endless}}
    study = write_study(tmp_path, town(), benchmark={} if at is Phase.DOCUMENTS else network)
    # At most two processes track resources, so a fourth is a worker.
    status, shown = interrupted(["build", study, "--out", tmp_path / "out", "--jobs", jobs], at, 4 if jobs > 1 else 1)
    assert status == 130
    assert re.search(r"About \d+:\d\d left", shown)
    assert not re.search("Traceback|Warning|Error|KeyboardInterrupt", shown)
    assert shown.rfind("\x1b[?25h") > shown.rfind("\x1b[?25l")  # the cursor is back
    assert shown.endswith("Stopped.\r\n")
    assert not (tmp_path / "out").exists()


@on_linux
def test_ctrl_c_ends_verify_without_a_verdict(signed, tmp_path):
    status, shown = interrupted(["verify", signed.built.archive, "--out", tmp_path / "audit.pdf"], Phase.SIGNATURES)
    assert status == 130
    assert not re.search("Traceback|VERIFIED|Verified", shown)
    assert not any(tmp_path.iterdir())


def test_ctrl_c_waits_until_the_files_are_in_place(tmp_path, monkeypatch, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))

    def pressed_first(step):
        return lambda *arguments: (signal.raise_signal(signal.SIGINT), step(*arguments))

    monkeypatch.setattr(folder, "_put_in_place", pressed_first(folder._put_in_place))
    with pytest.raises(KeyboardInterrupt):
        folder.publish(tmp_path, {"guide.json": b"1"}, {"archive.zip": b"2"}, False)
    assert (tmp_path / "public" / "guide.json").read_bytes() == b"1"
    assert not (tmp_path / "public").is_symlink()
    assert not folder.was_interrupted(tmp_path)


def test_a_network_that_is_interrupted_from_python_gives_no_result():
    from sklearn.neural_network import MLPRegressor

    class Interrupted(MLPRegressor):
        def _backprop(self, *_):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        guarded(Interrupted().fit, [[0], [1]], [0, 1])


def test_quick_first_steps_do_not_promise_a_quick_end():
    usual, quick = Bars(BUILD), Bars(BUILD)
    for bars in (usual, quick):
        bars.advance(Phase.READING, 0, 1, now=0)
    quick.advance(Phase.EVIDENCE, 0, 13, now=0.05)
    quick.advance(Phase.EVIDENCE, 3, 13, now=0.051)
    assert quick.seconds_left(now=0.06) > 0.6 * usual.seconds_left(now=0.06)


def test_the_time_left_follows_the_pace_and_drops_what_is_left_out():
    bars = Bars([Phase.HELD_OUT])
    bars.advance(Phase.HELD_OUT, 0, 10, now=100)
    bars.advance(Phase.HELD_OUT, 2, 10, now=160)
    assert bars.seconds_left(now=170) == pytest.approx(230)  # ten steps of 30 s, of which 70 s have passed

    whole, rest = Bars(BUILD), Bars([Phase.DOCUMENTS])
    for bars in (whole, rest):
        bars.advance(Phase.EVIDENCE, 0, 1, now=0)
    assert whole.seconds_left(now=1) > rest.seconds_left(now=1)
    for bars in (whole, rest):
        bars.advance(Phase.DOCUMENTS, 0, 1, now=2)
    assert whole.seconds_left(now=3) == rest.seconds_left(now=3) > 0
