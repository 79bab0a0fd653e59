import os

# Before numpy and torch load: their threads would spin as they wait, and stall the suite on a busy machine.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from helpers import FONTS

from wildread import Reader
from wildread.cli import read as command
from wildread.cli.app import app
from wildread.synth.fonts import FontPool


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def reader():
    return Reader()


@pytest.fixture(scope="session")
def font_pool():
    return FontPool([FONTS])


@pytest.fixture
def call(reader, tmp_path, monkeypatch):
    """`wildread read` in this process, on the shared reader. It gives the exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(command, "Reader", lambda *_, **__: reader)
    return lambda line: app(["read", *line.split()], standalone_mode=False) or 0
