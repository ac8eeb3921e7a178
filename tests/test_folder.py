"""The archive as untrusted input, and the folder that a build leaves."""

import errno
import io
import itertools
import os
import random
import signal
import stat
import struct
import subprocess
import sys
import tracemalloc
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from programs import program

import guidebuilder
from guidebuilder.errors import GuidebuilderError
from guidebuilder.seal import archive, folder

MEMBERS = {"guide.json": b'{"rent": 9.41}' * 9, "survey.csv": b"rent\n9.41\n"}
GOOD = archive.pack(MEMBERS)


def unpacked(tmp_path, content):
    (tmp_path / "archive.zip").write_bytes(content)
    return archive.unpack(tmp_path / "archive.zip")


def zipped(name="guide.json", content=b"9.41", stream=None, **settings):
    entry = zipfile.ZipInfo(name)
    for key, value in settings.items():
        setattr(entry, key, value)
    stream = stream or io.BytesIO()
    with zipfile.ZipFile(stream, "a") as package:
        package.writestr(entry, content)
    return stream.getvalue()


def unlisted_member():
    stream = io.BytesIO(zipped("survey.csv"))
    with zipfile.ZipFile(stream, "a") as package:
        package.writestr("guide.json", b"19.41")
        package.filelist.pop()
    return stream.getvalue()


def claiming(content, size):
    """A member whose size and checksum are those of its first bytes, where zipfile stops and unzip does not."""
    packed = zipped(content=content, compress_type=zipfile.ZIP_DEFLATED)
    packed = packed.replace(struct.pack("<L", zlib.crc32(content)), struct.pack("<L", zlib.crc32(content[:size])))
    return packed.replace(struct.pack("<LH", len(content), 10), struct.pack("<LH", size, 10))


SECOND_NAME = struct.pack("<2HBL", 0x7075, 15, 1, zlib.crc32(b"guide.json")) + b"survey.csv"
TRICKS = {
    "another archive in front": (zipped() + GOOD, "no member"),
    "bytes behind": (GOOD + b"more", "no member"),
    "a member that the directory omits": (unlisted_member(), "hides one"),
    "another name in the header": (GOOD.replace(b"guide.json", b"other.json", 1), "second name"),
    "a Unicode name": (zipped(extra=SECOND_NAME), "second name"),
    "a name cut by a zero byte": (zipped("guide.json!x").replace(b"!x", b"\0x"), "second name"),
    "another method in the header": (GOOD[:8] + b"\0" + GOOD[9:], "two ways"),
    "a link": (zipped(external_attr=(stat.S_IFLNK | 0o777) << 16), "link"),
    "another case": (zipped("Guide.JSON", stream=io.BytesIO(GOOD)), "twice"),
    "bzip2": (zipped(compress_type=zipfile.ZIP_BZIP2), "no build uses"),
    "more than the stated size": (claiming(b"9.41 or 19.41", 4), "more than its stated size"),
    "fewer members announced": (GOOD[:-14] + struct.pack("<2H", 1, 1) + GOOD[-10:], "other members"),
}


@pytest.mark.parametrize("trick", TRICKS)
def test_a_zip_that_programs_read_differently_fails_the_audit(tmp_path, trick):
    content, finding = TRICKS[trick]
    (tmp_path / "archive.zip").write_bytes(content)
    check = guidebuilder.verify(tmp_path / "archive.zip")["files"]
    assert (check.status, finding in check.findings[0]) == ("failed", True), check


def test_whatever_we_accept_unzip_reads_alike(tmp_path):
    unzip, accepted = program("unzip"), 0
    for position, bit in itertools.product(range(len(GOOD)), (1, 8)):
        try:
            found = unpacked(tmp_path, GOOD[:position] + bytes([GOOD[position] ^ bit]) + GOOD[position + 1 :])
        except GuidebuilderError:
            continue
        accepted += 1
        shown = subprocess.run([unzip, "-p", tmp_path / "archive.zip"], capture_output=True).stdout
        assert (found, shown) == (MEMBERS, b"".join(MEMBERS.values())), position
    assert 0 < accepted < len(GOOD)  # dates and the like


def test_honest_archives_of_other_shapes_are_read(tmp_path, monkeypatch):
    class Pipe(io.BytesIO):
        def seek(self, *position):
            raise OSError

    with zipfile.ZipFile(pipe := Pipe(), "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in MEMBERS.items():
            package.writestr(name, content)
    assert unpacked(tmp_path, pipe.getvalue()) == MEMBERS
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 5)
    assert b"PK\6\6" in (wide := archive.pack(MEMBERS))
    assert unpacked(tmp_path, wide) == MEMBERS


@pytest.mark.parametrize("name", ["../x", "/etc/x", "a/../../x", "..\\x", "C:x", "guide.json.", "x\ny"])
def test_a_path_that_leads_elsewhere_is_a_finding_even_if_the_manifest_lists_it(name):
    members = {name: b"", **dict.fromkeys(archive.PDFS, b"")}
    [finding] = archive.manifest_findings(members | {archive.MANIFEST: archive.manifest(members)})
    assert "not a plain file name" in finding


def test_an_archive_past_the_limits_or_no_archive_is_refused_unread(run, tmp_path):
    with zipfile.ZipFile(tmp_path / "many.zip", "w") as package:
        for number in range(201):
            package.writestr(str(number), b"")
    (tmp_path / "bomb.zip").write_bytes(claiming(b"\0" * 99, 3_000_000_000))
    (tmp_path / "empty.zip").touch()
    with (tmp_path / "film.zip").open("wb") as file:
        file.truncate(3_000_000_000)
    os.mkfifo(tmp_path / "pipe.zip")
    assert run("verify", tmp_path / "absent.zip").status == 2
    tracemalloc.start()
    results = {path.stem: run("verify", path) for path in [tmp_path, *tmp_path.iterdir()]}
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert {result.status for result in results.values()} == {2}
    assert ("limits" in results["many"].err, "limits" in results["bomb"].err, peak < 20e6) == (True, True, True)


def test_random_damage_never_escapes_as_another_error(tmp_path):
    draw = random.Random(0)
    for _ in range(1500):
        start = draw.randrange(len(GOOD))
        forged = GOOD[:start] + draw.randbytes(size := draw.randrange(5)) + GOOD[start + draw.choice((size, 9)) :]
        try:
            assert unpacked(tmp_path, forged) == MEMBERS
        except GuidebuilderError:
            continue


def publish(place, content, replace=True):
    folder.publish(place, {"guide.json": content, "guide.pdf": content}, {"archive.zip": content}, replace)


def amend(place, content):
    folder.amend(place, {"guide.json": content, "guide.pdf": content}, {"archive.zip": content})


def standing(place):
    """The content of the build that a reader finds, None without one, and "torn" for anything between."""
    if not any((place / part).exists() for part in ("public", "restricted")):
        return None
    paths = [place / name for name in ("public/guide.json", "public/guide.pdf", "restricted/archive.zip")]
    contents = {path.read_bytes() if path.exists() else "torn" for path in paths}
    return contents.pop() if len(contents) == 1 else "torn"


def interrupted(action, step, failure):
    """Runs the action in a child that fails at the given call to the system. False once it gets through."""
    if (child := os.fork()) == 0:
        calls = itertools.count()

        def profile(frame, event, function):
            if event == "c_call" and function.__name__ in failure.calls and next(calls) == step:
                failure()

        status = 3
        try:
            sys.setprofile(profile)
            action()
            status = int(next(calls) > step)
        except GuidebuilderError as error:
            status = 1 if "No space" in str(error) else 3
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 1, -signal.SIGKILL)
    return status != 0


def killed():
    os.kill(os.getpid(), signal.SIGKILL)


def full():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


full.calls = {"mkdir", "write", "fsync", "symlink", "replace"}
killed.calls = full.calls | {"open", "rename", "unlink", "rmdir"}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("exchanges", [True, False])
@pytest.mark.parametrize("failure", [killed, full])
@pytest.mark.parametrize(("earlier", "action"), [(None, publish), (b"old", publish), (b"old", amend)])
def test_a_build_is_whole_wherever_it_is_interrupted(tmp_path, monkeypatch, exchanges, failure, earlier, action):
    exchange = folder._exchange

    def watched(first, second):
        if not exchanges:
            raise OSError(errno.EINVAL, "as on a network drive")
        os.close(os.open(os.devnull, os.O_RDONLY))  # a call at which to kill, as ctypes shows none
        exchange(first, second)

    monkeypatch.setattr(folder, "_exchange", watched)
    seen = set()
    for step in itertools.count():
        place = tmp_path / str(step)
        (place / "input").mkdir(parents=True)
        if earlier:
            publish(place, earlier)
        stopped = interrupted(lambda place=place: action(place, b"new"), step, failure)
        found = standing(place)
        assert not any(path.stat().st_mode & 0o077 for path in place.rglob("archive.zip"))
        folder.require_free(place, replace=True)  # as the next command does
        seen.add(standing(place))
        assert found == standing(place) or not exchanges, step
        assert {path.name for path in place.iterdir() if not path.is_symlink()} - {".lock"} == (
            {"input", "public", "restricted"} if standing(place) else {"input"}
        )
        if not stopped:
            break
    assert (seen, step > 8) == ({earlier, b"new"}, True)


def test_of_runs_at_once_one_wins_and_the_others_are_told(tmp_path):
    def attempt(content):
        try:
            publish(tmp_path / "out", content, replace=False)
        except GuidebuilderError as error:
            return str(error)
        return content

    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(attempt, [b"%d" % number for number in range(8)]))
        assert [outcome for outcome in outcomes if "already holds" not in str(outcome)] == [standing(tmp_path / "out")]
        list(pool.map(lambda number: publish(tmp_path / "out", b"again %d" % number), range(16)))
    assert standing(tmp_path / "out").startswith(b"again")


def test_files_of_the_user_are_never_lost_and_restricted_ones_stay_private(tmp_path):
    mask = os.umask(0)
    try:
        publish(tmp_path, b"first")
        (tmp_path / "public" / "notes.txt").write_bytes(b"mine")
        with pytest.raises(GuidebuilderError, match="would be lost"):
            publish(tmp_path, b"second")
        amend(tmp_path, b"third")
    finally:
        os.umask(mask)
    assert (standing(tmp_path), (tmp_path / "public" / "notes.txt").read_bytes()) == (b"third", b"mine")
    modes = [stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("restricted", "restricted/archive.zip")]
    assert modes == [0o700, 0o600]
