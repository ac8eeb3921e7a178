"""The archive as untrusted input, and the folder that a build leaves."""

from pathlib import Path

import pytest

from guidebuilder.errors import GuidebuilderError
from guidebuilder.seal import archive, folder


def test_an_archive_past_the_limits_or_no_archive_is_refused(run, signed, tmp_path):
    (tmp_path / "many.zip").write_bytes(archive.pack({str(number): b"" for number in range(201)}))
    for path in (tmp_path / "many.zip", signed.certificate, tmp_path / "absent.zip"):
        assert run("verify", path).status == 2


def test_a_failed_or_refused_replacement_loses_nothing(tmp_path, monkeypatch):
    def publish(content):
        folder.publish(tmp_path, {"guide.json": content}, {"archive.zip": content}, replace=True)

    def contents():
        return {path.name: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    publish(b"first")
    rename = Path.rename

    def failing(source, target):
        if source.name == "public" and source.parent != tmp_path:
            raise OSError(28, "No space left on device")
        return rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", failing)
        with pytest.raises(GuidebuilderError, match="No space"):
            publish(b"second")
    assert contents() == {"guide.json": b"first", "archive.zip": b"first"}
    (tmp_path / "public" / "notes.txt").write_bytes(b"mine")
    with pytest.raises(GuidebuilderError, match="would be lost"):
        publish(b"second")
    assert contents()["notes.txt"] == b"mine"
