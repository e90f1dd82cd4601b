"""Real servers on free loopback ports. Where one is not installed, its tests skip."""

import shutil
import time
import urllib.error
import urllib.request

import pytest

from deploy.kafka.broker import free_port

__all__ = ["eventually", "fetch", "free_port", "require"]

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def require(program, package):
    if not shutil.which(program):
        pytest.skip(f"needs {program} (on Debian: apt install {package})")


def fetch(url):
    """The status and text of a page. The status is None if nothing answers."""
    try:
        with _DIRECT.open(url, timeout=10) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError as error:
        return None, str(error)


def eventually(check, seconds=120):
    """Call `check` until it raises no AssertionError, and return its result.

    The limit only ends a test that has already failed, so it is generous.
    """
    deadline = time.monotonic() + seconds
    while True:
        try:
            return check()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
