"""Keeps these tests off the real hosts that the settings name by default.

As `python -m tests.bluesky.loopback ...` it is the `riftwatch` command under the same guard.
"""

import os
import socket

import pytest

from riftwatch.cli import main


class LeftLoopback(BaseException):
    """Not an Exception, so that no retry swallows it."""


def only_loopback(look_up):
    def guarded(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost"):
            raise LeftLoopback(host)
        return look_up(host, *arguments, **options)

    return guarded


def confine(patch):
    patch.setattr(socket, "getaddrinfo", only_loopback(socket.getaddrinfo))
    patch.setattr("aiohttp.connector.DefaultResolver", _threaded_resolver)
    # A proxy would look the host up for us.
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("RIFTWATCH"):
            patch.delenv(name)


def _threaded_resolver(loop):
    """Where aiodns is installed, aiohttp would go past getaddrinfo."""
    from aiohttp import ThreadedResolver

    return ThreadedResolver(loop)


if __name__ == "__main__":
    confine(pytest.MonkeyPatch())
    main()
