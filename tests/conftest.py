import os

import pytest
from helpers import FONTS

from wildread import Reader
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
