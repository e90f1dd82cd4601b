"""Events after intake: valid, pseudonymous and columnar."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from riftwatch.schemas.arrays import Bools, Int64s, Records

EVENT = np.dtype(
    [
        ("place", "<i8"),  # the line, row or offset that the event came from
        ("source", "<u8"),
        ("target", "<u8"),
        ("id", "<u8"),
        ("post", "<u8"),
        ("time", "<u4"),  # Unix seconds
        ("layer", "<i4"),  # an index into Batch.layers, or DELETION
        ("topic", "<i4"),  # an index into Batch.topics, or NO_TOPIC
    ]
)
ABSENT = 0  # in place of the pseudonym of a missing target, id or post
DELETION = -1
NO_TOPIC = -1


@dataclass(frozen=True)
class Batch:
    """Events of one election, in any order. Accounts, ids and posts are keyed hashes."""

    rows: Records
    layers: tuple[str, ...]
    topics: tuple[str, ...]  # each a `topic_set`
    # The text ids of roster accounts' posts, by pseudonym. No other post is ever named.
    post_names: Mapping[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def select(self, which: Bools | Int64s | slice) -> Self:
        if isinstance(which, slice):
            return replace(self, rows=self.rows[which])
        # `take` copies whole records, which is several times quicker than indexing.
        rows = np.flatnonzero(which) if which.dtype == np.bool_ else which
        return replace(self, rows=self.rows.take(rows))
