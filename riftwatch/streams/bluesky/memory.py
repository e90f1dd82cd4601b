"""The records that later messages may refer to: posts with a topic, and whatever gave an event.

A repost has no text and a deletion names no target, so both are looked up here. It is a table
in SQLite, so it takes disk, not RAM, and is saved in one transaction with the feed's position.
"""

import sqlite3
from enum import IntEnum
from hashlib import blake2b

_TABLE = """
CREATE TABLE IF NOT EXISTS records (
    arrival INTEGER PRIMARY KEY,
    author BLOB NOT NULL,
    path TEXT NOT NULL,
    time INTEGER NOT NULL,
    topic TEXT,
    fate INTEGER NOT NULL,
    UNIQUE (author, path)
)
"""


class Fate(IntEnum):
    NOTED = 0  # a post that gave no event of its own
    DELIVERED = 1
    DELETED = 2  # stays, so that a repeat of its creation is still known


class Memory:
    """Accounts are held as digests: each message that needs one brings its DID along."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute = database.execute
        self._execute(_TABLE)

    def add(self, account: str, path: str, time: int, topic: str | None, fate: Fate) -> bool:
        """Remember a record. False if it was known already."""
        cursor = self._execute(
            "INSERT OR IGNORE INTO records VALUES (NULL, ?, ?, ?, ?, ?)",
            (_digest(account), path, time, topic, int(fate)),
        )
        return cursor.rowcount == 1

    def topic_of(self, account: str, path: str) -> str | None:
        row = self._execute(
            "SELECT topic FROM records WHERE author = ? AND path = ?", (_digest(account), path)
        ).fetchone()
        return row[0] if row else None

    def delete(self, account: str, path: str) -> bool:
        """Mark a record as deleted. True if it has events to take back."""
        cursor = self._execute(
            "UPDATE records SET fate = ? WHERE author = ? AND path = ? AND fate = ?",
            (int(Fate.DELETED), _digest(account), path, int(Fate.DELIVERED)),
        )
        return cursor.rowcount == 1

    def paths_of(self, account: str) -> list[str]:
        rows = self._execute("SELECT path FROM records WHERE author = ?", (_digest(account),))
        return [path for (path,) in rows]

    def forget_before(self, time: int) -> None:
        """Forget records in order of arrival, up to the first one from `time` on."""
        self._execute(
            """DELETE FROM records WHERE arrival < coalesce(
                (SELECT arrival FROM records WHERE time >= ? ORDER BY arrival LIMIT 1),
                (SELECT max(arrival) + 1 FROM records))""",
            (time,),
        )

    def forget_beyond(self, limit: int) -> int:
        """Forget all but the newest `limit` records, and count the forgotten."""
        return self._execute(
            "DELETE FROM records WHERE arrival <= (SELECT max(arrival) FROM records) - ?", (limit,)
        ).rowcount


def _digest(account: str) -> bytes:
    return blake2b(account.encode(), digest_size=12).digest()
