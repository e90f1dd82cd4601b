"""Local copies of an election. They only save time: without one, the log gives the same."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile

from riftwatch.engine.state import State
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.times import DAY, seconds
from riftwatch.streams.keys import fingerprint

log = logging.getLogger(__name__)


def checkpoint_folder(settings: Settings) -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return (settings.kafka.checkpoints or Path(cache, "riftwatch")) / settings.kafka.prefix


def sweep(settings: Settings) -> None:
    """Delete what nobody keeps up: drafts, damaged files, and those of moved elections."""
    oldest = time.time() - seconds(settings.kafka.checkpoint_every) - DAY
    for file in checkpoint_folder(settings).glob("election-*"):
        with suppress(OSError):
            if file.stat().st_mtime < oldest:
                file.unlink()


class Checkpoint:
    """One election's file. One that was made with another log, key or settings is ignored."""

    def __init__(self, settings: Settings, key: bytes, log_id: str, number: int) -> None:
        self.file = checkpoint_folder(settings) / f"election-{number}.npz"
        self._settings = settings
        self._origin = f"{log_id} {fingerprint(key)} {settings.digest()}"

    def load(self) -> State | None:
        if not self.file.exists():
            return None
        try:
            with self.file.open("rb") as file:
                state = State.read(file, self._settings)
        except Exception as error:  # A damaged file can fail in any way, and the log replaces it.
            with suppress(OSError):
                self.file.replace(self.file.with_suffix(".damaged"))
            log.warning("The checkpoint %s cannot be used, and is set aside: %s", self.file, error)
            return None
        return state if state.origin == self._origin else None

    def save(self, state: State, release: Callable[[], object] = lambda: None) -> None:
        """The state may change once this has called `release`, or has returned."""
        try:
            self._write(replace(state, origin=self._origin), release)
        except OSError as error:
            log.warning("Going on without a checkpoint in %s: %s", self.file, error.strerror)

    def _write(self, state: State, release: Callable[[], object]) -> None:
        self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = NamedTemporaryFile(prefix="election-draft-", dir=self.file.parent, delete=False)  # noqa: SIM115
        try:
            with draft:
                state.write(draft, release)
                draft.flush()
                os.fsync(draft.fileno())
            Path(draft.name).replace(self.file)
        finally:
            Path(draft.name).unlink(missing_ok=True)
