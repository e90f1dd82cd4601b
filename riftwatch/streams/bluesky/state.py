"""What a collector keeps from one run to the next: its position and its memory."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from riftwatch.schemas.errors import InputError
from riftwatch.streams.bluesky.memory import Memory
from riftwatch.streams.bluesky.position import Position

STATE_FILE = "state.sqlite"
STATE_FORMAT = 1

# The exclusive lock keeps a second collector out, and ends with the process however that ends.
# A power cut may undo the last saves, which only means reading a little of the feed again.
_SETUP = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
PRAGMA cache_size = -65536;
BEGIN EXCLUSIVE;
COMMIT;
"""


class State:
    """Changes to `memory` last only from the next `save` on, so the two always agree."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.memory = Memory(database)
        database.execute("CREATE TABLE IF NOT EXISTS position (server, time_us, seq)")

    def position(self) -> Position | None:
        row = self._database.execute("SELECT * FROM position").fetchone()
        return Position(*row) if row else None

    def save(self, position: Position) -> None:
        self._database.execute("DELETE FROM position")
        self._database.execute("INSERT INTO position VALUES (?, ?, ?)", position)
        self._database.commit()


@contextmanager
def open_state(folder: Path) -> Iterator[State]:
    """Take a folder for one collector alone."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / STATE_FILE
    path.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            database.executescript(_SETUP)
            if database.execute("PRAGMA user_version").fetchone()[0] not in (0, STATE_FORMAT):
                raise InputError(f"{path} is from another version of Riftwatch: use that version")
            database.execute(f"PRAGMA user_version = {STATE_FORMAT}")
            yield State(database)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(
                f"another collector is using {folder}: stop it, or choose another folder"
            ) from None
        raise InputError(f"{path}: {error}") from None
