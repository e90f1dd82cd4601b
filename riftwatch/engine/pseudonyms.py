"""Keyed 64-bit hashes in place of account, event and post ids.

The hash is SipHash-2-4 (Aumasson and Bernstein 2012), compiled to run over a whole column.
"""

from hashlib import blake2b

import numpy as np
import polars as pl

from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.arrays import Int64s, UInt8s, UInt64s
from riftwatch.schemas.batch import ABSENT
from riftwatch.schemas.roster import Roster

# Runs that store no pseudonym use this fixed key, which makes their results repeatable.
LOCAL_KEY = b"riftwatch local run"

_Word = np.uint64
_State = tuple[_Word, _Word, _Word, _Word]


def pseudonyms(texts: pl.Series, key: bytes) -> UInt64s:
    """The pseudonym of each text; ABSENT for one that is null or empty."""
    if texts.null_count() == len(texts):
        return np.full(len(texts), ABSENT, np.uint64)
    column = texts.to_arrow(compat_level=pl.CompatLevel.oldest())
    _, offsets, characters = column.buffers()
    words = np.frombuffer(blake2b(key, digest_size=16).digest(), "<u8")
    hashes = np.empty(len(texts), np.uint64)
    # Both arrays are made read-only, so that the kernel has one signature.
    siphash_each(
        np.frombuffer(memoryview(characters).toreadonly(), np.uint8),
        np.frombuffer(
            memoryview(offsets).toreadonly(), np.int64, len(texts) + 1, 8 * column.offset
        ),
        words[0],
        words[1],
        hashes,
    )
    if texts.has_nulls():
        hashes[texts.is_null().to_numpy()] = ABSENT
    return hashes


@kernel
def siphash_each(
    characters: UInt8s, offsets: Int64s, key0: _Word, key1: _Word, hashes: UInt64s
) -> None:
    """Hash characters[offsets[i]:offsets[i + 1]] into hashes[i], for each i."""
    for i in range(len(hashes)):
        start, end = offsets[i], offsets[i + 1]
        state = (
            key0 ^ np.uint64(0x736F6D6570736575),
            key1 ^ np.uint64(0x646F72616E646F6D),
            key0 ^ np.uint64(0x6C7967656E657261),
            key1 ^ np.uint64(0x7465646279746573),
        )
        tail = end - (end - start) % 8
        for position in range(start, tail, 8):
            state = _absorb(state, _little_endian(characters, position, 8))
        length = np.uint64(end - start) << np.uint64(56)
        v0, v1, v2, v3 = _absorb(state, length | _little_endian(characters, tail, end - tail))
        v0, v1, v2, v3 = _round(_round(_round(_round((v0, v1, v2 ^ np.uint64(0xFF), v3)))))
        hashes[i] = v0 ^ v1 ^ v2 ^ v3 if end > start else np.uint64(ABSENT)


@kernel
def _little_endian(characters: UInt8s, start: int, count: int) -> _Word:
    word = np.uint64(0)
    for i in range(count):
        word |= np.uint64(characters[np.uint64(start + i)]) << np.uint64(8 * i)
    return word


@kernel
def _absorb(state: _State, word: _Word) -> _State:
    v0, v1, v2, v3 = state
    v0, v1, v2, v3 = _round(_round((v0, v1, v2, v3 ^ word)))
    return v0 ^ word, v1, v2, v3


@kernel
def _round(state: _State) -> _State:
    v0, v1, v2, v3 = state
    v0, v2 = v0 + v1, v2 + v3
    v1, v3 = _rotate(v1, 13) ^ v0, _rotate(v3, 16) ^ v2
    v2, v0 = v2 + v1, _rotate(v0, 32) + v3
    v1, v3 = _rotate(v1, 17) ^ v2, _rotate(v3, 21) ^ v0
    return v0, v1, _rotate(v2, 32), v3


@kernel
def _rotate(word: _Word, bits: int) -> _Word:
    return (word << np.uint64(bits)) | (word >> np.uint64(64 - bits))


def roster_pseudonyms(roster: Roster, key: bytes) -> UInt64s:
    """One pseudonym for each member, in the roster's order."""
    return pseudonyms(
        pl.Series([member.account for member in roster.members], dtype=pl.String), key
    )
