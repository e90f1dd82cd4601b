import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from riftwatch.schemas.events import FIELDS
from riftwatch.streams.kafka.intake_agent import decode_messages
from riftwatch.streams.readers.json_events import decode_events

TEXT = st.none() | st.text(max_size=8)
PLAIN = st.fixed_dictionaries(
    {},
    optional=dict.fromkeys(FIELDS, TEXT) | {"time": TEXT | st.integers(), "deleted": st.booleans()},
)
ODD = st.dictionaries(
    st.sampled_from([*FIELDS, "Source", "other"]),
    TEXT | st.integers() | st.floats() | st.booleans() | st.lists(TEXT, max_size=1),
)


def as_json(event):
    return json.dumps(event).encode()


def rows(frame):
    return [{key: it for key, it in row.items() if it is not None} for row in frame.to_dicts()]


def assert_as_the_reader_does(values):
    places = np.arange(len(values))
    assert rows(decode_messages(values, places)) == rows(decode_events(values, places.tolist()))


@given(st.lists(PLAIN.map(as_json), min_size=1, max_size=5))
def test_plain_messages_decode_as_the_reader_would(values):
    assert_as_the_reader_does(values)


@given(PLAIN.map(as_json), ODD.map(as_json) | st.binary(max_size=20))
def test_an_odd_message_after_many_plain_ones_decodes_as_the_reader_would(plain, odd):
    assert_as_the_reader_does([plain] * 1001 + [odd])
