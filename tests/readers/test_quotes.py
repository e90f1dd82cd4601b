"""The quote scanner, compiled and interpreted, against a grammar of the rows that it may pass."""

import random
import re

import pytest

from riftwatch.streams.readers import quotes
from riftwatch.streams.readers.quotes import OPEN_QUOTE_LINE, SWALLOWED_LINE, QuoteGuard

CELL = rb'(?:"(?:[^"]|"")*+"|[^",\r\n][^,\r\n]*+|)'
ROW = re.compile(rb"%s(?:,%s)*(?:\r\n?|\n|\Z)" % (CELL, CELL))
PIECES = [b'"', b'""', b",", b',"', b'",', b"\n", b"\r\n", b"\r", b"a", b"\n2024-01-02,", b'"a\nb"']


def plainly_guarded(text, like_a_row):
    """The reference takes one row at a time from the front of the text."""
    if not text:
        return b""
    if (row := ROW.match(text)) is None:
        line = text.splitlines(keepends=True)[0]
        return OPEN_QUOTE_LINE + b"\n" + plainly_guarded(text[len(line) :], like_a_row)
    swallows = any(re.fullmatch(like_a_row, line) for line in row[0].splitlines()[1:])
    kept = SWALLOWED_LINE + b"\n" if swallows else row[0]
    return kept + plainly_guarded(text[row.end() :], like_a_row)


@pytest.mark.parametrize("compile_from", [0, 10**9], ids=["compiled", "interpreted"])
@pytest.mark.parametrize(
    ("time_position", "like_a_row"), [(None, rb"[^,]*,[^,]*"), (0, rb"2024-01-02,.*")]
)
def test_random_text_is_guarded_as_the_grammar_says(
    monkeypatch, compile_from, time_position, like_a_row
):
    monkeypatch.setattr(quotes, "_COMPILE_FROM", compile_from)
    rng, guard = random.Random(0), QuoteGuard(b",", 2, time_position)
    seen = b""
    for _ in range(3000):
        text = b"".join(rng.choices(PIECES, k=rng.randrange(14)))
        lines = text.splitlines(keepends=True)
        cut = rng.randint(0, len(lines))
        blocks = [b"".join(lines[:cut]), b"".join(lines[cut:])]
        expected = plainly_guarded(text, like_a_row)
        assert b"".join(guard.whole_rows(blocks)) == expected, blocks
        seen += expected
    assert min(seen.count(OPEN_QUOTE_LINE), seen.count(SWALLOWED_LINE)) > 50
