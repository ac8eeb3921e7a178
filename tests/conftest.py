import gc
import sys
from types import SimpleNamespace

import pytest
from specimens import published, small_build
from support import town, write_study

import guidebuilder
from guidebuilder.cli import run_command
from guidebuilder.seal.keys import SigningKey

gc.set_threshold(50_000)  # as the command line does


@pytest.fixture
def run(monkeypatch, capsys):
    """The command line, in this process. An exception other than an exit fails the test."""

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["guidebuilder", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            run_command()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stopped.value.code, out=out, err=err)

    return command


@pytest.fixture(scope="session")
def signed(tmp_path_factory):
    """A small signed build."""
    folder = tmp_path_factory.mktemp("signed")
    flats = town()
    flats.loc[:6, "bath"] = None
    key = SigningKey.throwaway("Teststadt")
    (folder / "office.pem").write_bytes(key.certificate_pem)
    built = guidebuilder.build(write_study(folder, flats), folder / "out", key)
    return SimpleNamespace(built=built, key=key, certificate=folder / "office.pem", folder=folder)


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    from authority import serving

    with serving(tmp_path_factory.mktemp("authority")) as served:
        yield served


@pytest.fixture
def secrets(monkeypatch):
    from authority import PASSPHRASE, PIN

    monkeypatch.setenv("GUIDEBUILDER_KEY_PASSPHRASE", PASSPHRASE)
    monkeypatch.setenv("GUIDEBUILDER_TOKEN_PIN", PIN)


@pytest.fixture
def pdf():
    """A small one to sign."""
    return small_build()["guide.pdf"]


@pytest.fixture
def build(tmp_path):
    """A folder with as much of a build as `sign` looks at."""
    return published(small_build(), tmp_path / "out")
