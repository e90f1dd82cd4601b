"""A growing table of records with reusable slots, indexed by a 64-bit key through hash chains.

Accounts, events and pairs are all kept in one of these. Key 0 is stored but never indexed,
and a free slot has key 0.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from riftwatch.detectors.compiled import AHEAD, kernel, prefetch
from riftwatch.schemas.arrays import Int32s, Int64s, Records, UInt64s

END = -1  # of a chain, or of the free list
_FIRST_FREE, _EVER_USED, _IN_USE, _INDEXED = range(4)
_VERY_LARGE = 10_000_000
_KEYED = [("key", "u8"), ("next", "i4")]


@dataclass(eq=False)
class SlotTable:
    """Kernels take the three arrays of `parts`. Keep no view of `rows`: it moves as it grows."""

    COLUMNS: ClassVar[tuple[tuple[str, str], ...]]  # of `rows`, after those of _KEYED

    rows: Records
    heads: Int32s  # the first slot of each hash chain
    counters: Int64s

    @classmethod
    def empty(cls) -> Self:
        rows = np.zeros(64, [*_KEYED, *cls.COLUMNS])
        return cls(rows, np.full(64, END, np.int32), np.array([END, 0, 0, 0], np.int64))

    def __post_init__(self) -> None:
        if self.rows.dtype != np.dtype([*_KEYED, *self.COLUMNS]):
            raise ValueError(f"a table has the columns {self.rows.dtype}")
        # Only an array that owns its memory can grow in place.
        self.rows = np.require(self.rows, requirements=["OWNDATA", "WRITEABLE"])

    def __len__(self) -> int:
        return int(self.counters[_IN_USE])

    @property
    def extent(self) -> int:
        """No slot from here on has ever been used."""
        return int(self.counters[_EVER_USED])

    @property
    def chains(self) -> Records:
        """A view of the columns that all tables have. It has one type, so kernels compile once."""
        return np.ndarray(len(self.rows), _KEYED, self.rows, strides=self.rows.strides)

    @property
    def parts(self) -> tuple[Records, Int32s, Int64s]:
        return self.chains, self.heads, self.counters

    def free(self, slots: Int32s) -> None:
        _remove_all(*self.parts, slots)

    def unlinked(self) -> tuple[Int32s, Int64s]:
        """The heads and counters of a copy that will `link_anew`."""
        counters = self.counters.copy()
        counters[_FIRST_FREE] = END
        return self.heads[:0], counters

    def link_anew(self, free: Int64s) -> None:
        """Make the chains and the list of these free slots, whatever the rows say is next."""
        listed = np.append(free, END)
        self.counters[_FIRST_FREE], self.rows["next"][free] = listed[0], listed[1:]
        self.reserve(0)

    def reserve(self, count: int, keyed: int | None = None) -> None:
        """Make room for `count` more records, of which `keyed` have a key (by default all)."""
        needed = len(self) + count
        if needed > len(self.rows):
            # It grows in place, because a copy would double the peak memory of a large window.
            self.rows.resize(needed + needed // 64, refcheck=False)
        indexed = int(self.counters[_INDEXED]) + (count if keyed is None else keyed)
        # Short chains are quicker, but the heads of a very large table take too much memory.
        wanted = indexed if indexed < _VERY_LARGE else max(indexed // 2, _VERY_LARGE)
        if wanted >= len(self.heads):
            self.heads = np.full(1 << wanted.bit_length(), END, np.int32)
            _index_all(self.chains, self.heads)


@kernel
def bucket(heads: Int32s, key: np.uint64) -> int:
    # This is Fibonacci hashing, since the keys of pairs are far from random.
    spread = (key ^ (key >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(spread >> np.uint64(32)) & (len(heads) - 1)  # type: ignore[return-value]


@kernel
def fetch_ahead(rows: Records, heads: Int32s, keys: UInt64s, now: int) -> None:
    """Start fetching the chains of the keys that will be looked up soon after `keys[now]`."""
    if now + AHEAD < len(keys):
        prefetch(heads, bucket(heads, keys[now + AHEAD]))
        prefetch(rows, heads[bucket(heads, keys[now + AHEAD // 2])])
        first = heads[bucket(heads, keys[now + AHEAD // 4])]
        if first != END:
            prefetch(rows, rows[first]["next"])


@kernel
def find(rows: Records, heads: Int32s, key: np.uint64) -> np.int32:
    """A slot with this key, or END."""
    slot = heads[bucket(heads, key)]
    while slot != END and rows[slot]["key"] != key:
        slot = rows[slot]["next"]
    return slot  # type: ignore[no-any-return]


@kernel
def insert(rows: Records, heads: Int32s, counters: Int64s, key: np.uint64) -> int:
    """Take a slot for this key. The caller has reserved room, and fills the other fields."""
    slot: int = counters[_FIRST_FREE]
    if slot == END:
        slot = counters[_EVER_USED]
        counters[_EVER_USED] += 1
    else:
        counters[_FIRST_FREE] = rows[slot]["next"]
    counters[_IN_USE] += 1
    rows[slot]["key"] = key
    if key:
        counters[_INDEXED] += 1
        home = bucket(heads, key)
        rows[slot]["next"], heads[home] = heads[home], slot
    return slot


@kernel
def remove(rows: Records, heads: Int32s, counters: Int64s, slot: np.int32) -> None:
    row = rows[slot]
    if row["key"]:
        counters[_INDEXED] -= 1
        home = bucket(heads, row["key"])
        before = heads[home]
        if before == slot:
            heads[home] = row["next"]
        else:
            while rows[before]["next"] != slot:
                before = rows[before]["next"]
            rows[before]["next"] = row["next"]
    row["key"] = 0
    row["next"] = counters[_FIRST_FREE]
    counters[_FIRST_FREE] = slot
    counters[_IN_USE] -= 1


@kernel
def _remove_all(rows: Records, heads: Int32s, counters: Int64s, slots: Int32s) -> None:
    for i in range(len(slots)):
        if i + AHEAD < len(slots):
            prefetch(heads, bucket(heads, rows[slots[i + AHEAD]]["key"]))
            prefetch(rows, heads[bucket(heads, rows[slots[i + AHEAD // 2]]["key"])])
        remove(rows, heads, counters, slots[i])


@kernel
def _index_all(rows: Records, heads: Int32s) -> None:
    for slot in range(len(rows)):
        if slot + AHEAD < len(rows):
            prefetch(heads, bucket(heads, rows[slot + AHEAD]["key"]))
        if rows[slot]["key"]:
            home = bucket(heads, rows[slot]["key"])
            rows[slot]["next"], heads[home] = heads[home], slot
