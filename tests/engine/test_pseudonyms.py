import numpy as np
import polars as pl
import pytest

from riftwatch.engine.pseudonyms import pseudonyms, siphash_each
from riftwatch.schemas.batch import ABSENT
from riftwatch.schemas.errors import InputError
from riftwatch.streams.keys import load_key

MASK = 2**64 - 1


def plain_siphash(key, message):
    def rotate(word, bits):
        return (word << bits | word >> 64 - bits) & MASK

    def rounds(count):
        for _ in range(count):
            for a, b, bits in ((0, 1, 13), (2, 3, 16), (2, 1, 17), (0, 3, 21)):
                v[a] = (v[a] + v[b]) & MASK
                v[b] = rotate(v[b], bits) ^ v[a]
                if b == 1:
                    v[a] = rotate(v[a], 32)

    halves = [int.from_bytes(key[start : start + 8], "little") for start in (0, 8)]
    constants = [b"somepseu", b"dorandom", b"lygenera", b"tedbytes"]
    v = [half ^ int.from_bytes(text) for half, text in zip(halves * 2, constants, strict=True)]
    padded = message + bytes(7 - len(message) % 8) + bytes([len(message) % 256])
    for start in range(0, len(padded), 8):
        word = int.from_bytes(padded[start : start + 8], "little")
        v[3] ^= word
        rounds(2)
        v[0] ^= word
    v[2] ^= 0xFF
    rounds(4)
    return v[0] ^ v[1] ^ v[2] ^ v[3]


def compiled_siphash(key, message):
    characters, hashes = np.frombuffer(message, np.uint8), np.empty(1, np.uint64)
    siphash_each(characters, np.array([0, len(message)]), *np.frombuffer(key, "<u8"), hashes)
    return hashes[0]


def test_the_example_in_the_siphash_paper_gives_its_published_hash():
    assert compiled_siphash(bytes(range(16)), bytes(range(15))) == 0xA129CA6149BE45E5


def test_messages_of_every_length_equal_a_plain_implementation():
    random = np.random.default_rng(0)
    for length in [*range(1, 40), 255, 256, 300]:
        key, message = random.bytes(16), random.bytes(length)
        assert compiled_siphash(key, message) == plain_siphash(key, message)


def test_a_pseudonym_depends_on_the_text_and_key_and_not_on_its_place_in_a_column():
    texts = pl.Series(["ann", None, "a long id that is stored out of line", "", "åsa", "ann"])
    whole = pseudonyms(texts, b"one key")
    assert whole[1] == whole[3] == ABSENT
    assert whole[0] == whole[5]
    assert len(set(whole)) == 4
    assert pseudonyms(texts[2:], b"one key").tolist() == whole[2:].tolist()
    assert set(pseudonyms(texts, b"another key")) & set(whole) == {ABSENT}


def test_a_short_key_is_refused_without_being_shown(monkeypatch):
    monkeypatch.setenv("RIFTWATCH_KEY", "hunter2")
    with pytest.raises(InputError, match="at least 16") as refusal:
        load_key()
    assert "hunter2" not in str(refusal.value)
