"""Local copies of a window. They only save time: without one, the log gives the same window."""

import logging
import os
import time
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from riftwatch.schemas.arrays import Arrays
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.settings.servers import KafkaSettings, ServerSettings
from riftwatch.schemas.times import DAY, seconds
from riftwatch.streams.kafka.topics import Topic
from riftwatch.streams.keys import fingerprint

log = logging.getLogger(__name__)

FORMAT_VERSION = 1


def checkpoint_folder(settings: KafkaSettings) -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return (settings.checkpoints or Path(cache, "riftwatch")) / settings.prefix


def sweep(settings: KafkaSettings) -> None:
    """Delete what nobody keeps up: drafts, damaged files, and those of moved elections."""
    oldest = time.time() - seconds(settings.checkpoint_every) - DAY
    for file in checkpoint_folder(settings).glob("election-*"):
        with suppress(OSError):
            if file.stat().st_mtime < oldest:
                file.unlink()


def _digest(settings: Settings) -> str:
    """Of the settings that can shape a window."""
    kafka = KafkaSettings(idle_after=settings.kafka.idle_after)
    shaping = msgspec.structs.replace(settings, kafka=kafka, server=ServerSettings(), roster=None)
    return blake2b(msgspec.json.encode(shaping, enc_hook=str), digest_size=8).hexdigest()


def _owner(array: NDArray[Any]) -> NDArray[Any]:
    """numpy reads views, which the window would have to copy before its tables could grow."""
    return array if array.base is None or array.ndim != 1 else array.base


class Checkpoint:
    """One election's file. One from another log, key, format or settings is ignored."""

    def __init__(self, settings: Settings, key: bytes, log_topic: Topic, partition: int) -> None:
        self.file = checkpoint_folder(settings.kafka) / f"election-{partition}.npz"
        self._origin = f"{FORMAT_VERSION} {log_topic.id} {fingerprint(key)} {_digest(settings)}"

    def load(self) -> Arrays | None:
        if not self.file.exists():
            return None
        # Reading an array checks it against its CRC-32 in the zip file.
        with np.load(self.file, allow_pickle=False) as arrays:
            if arrays["origin"] != self._origin:
                return None
            return {name: _owner(array) for name, array in arrays.items()}

    def set_aside(self) -> None:
        with suppress(OSError):
            self.file.replace(self.file.with_suffix(".damaged"))
        log.warning("The checkpoint %s cannot be used, and is set aside", self.file)

    def save(self, arrays: Arrays) -> None:
        try:
            self._write(arrays)
        except OSError as error:
            log.warning("Going on without a checkpoint in %s: %s", self.file, error.strerror)

    def _write(self, arrays: Arrays) -> None:
        self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = NamedTemporaryFile(prefix="election-draft-", dir=self.file.parent, delete=False)  # noqa: SIM115
        try:
            with draft:
                np.savez(draft, allow_pickle=False, origin=np.array(self._origin), **arrays)
                draft.flush()
                os.fsync(draft.fileno())
            Path(draft.name).replace(self.file)
        finally:
            Path(draft.name).unlink(missing_ok=True)
