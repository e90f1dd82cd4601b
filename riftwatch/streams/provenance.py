"""What a colleague needs in order to get the same figures."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from threading import Event
from typing import Any

import msgspec

from riftwatch.engine.pseudonyms import LOCAL_KEY
from riftwatch.schemas.run import InputDigest
from riftwatch.schemas.settings import Settings
from riftwatch.streams.keys import fingerprint

_SERVERS = ("bluesky", "kafka", "notify", "server")
_BYTES_AT_ONCE = 4 * 1024 * 1024  # After each step the thread must wait for the GIL.


def provenance(
    settings: Settings,
    files: Iterable[Path],
    key: bytes = LOCAL_KEY,
    started: Mapping[Path, Future[InputDigest]] | None = None,
) -> dict[str, Any]:
    """These fields of a `Run`. The settings of servers shape no result, and are left out."""
    started = started or {}
    inputs = (started[it].result() if it in started else _digest(it, Event()) for it in files)
    tables = msgspec.to_builtins(settings, enc_hook=str)
    return {
        "version": version("riftwatch"),
        "settings": {name: value for name, value in tables.items() if name not in _SERVERS},
        "inputs": tuple(inputs),
        "key_fingerprint": None if key == LOCAL_KEY else fingerprint(key),
    }


@contextmanager
def digesting(paths: Iterable[Path]) -> Iterator[dict[Path, Future[InputDigest]]]:
    """Digest the files in a thread while the block reads them. Its end gives up what is left."""
    ended, files = Event(), dict.fromkeys(filter(Path.is_file, paths))
    with ThreadPoolExecutor(1) as thread:
        try:
            yield {file: thread.submit(_digest, file, ended) for file in files}
        finally:
            ended.set()


def _digest(path: Path, ended: Event) -> InputDigest:
    digest, block = sha256(), memoryview(bytearray(_BYTES_AT_ONCE))
    with path.open("rb") as file:
        while not ended.is_set() and (size := file.readinto(block)):
            digest.update(block[:size])
        return InputDigest(file=str(path), bytes=file.tell(), sha256=digest.hexdigest())
