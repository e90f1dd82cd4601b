import pytest

from tests.bluesky.loopback import confine
from tests.bluesky.process import Mission


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch):
    confine(monkeypatch)


@pytest.fixture
def mission(tmp_path):
    with Mission(tmp_path) as mission:
        yield mission
