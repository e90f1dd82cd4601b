import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import FIELDS
from riftwatch.schemas.limits import MAX_MESSAGE_BYTES, MAX_NESTING
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.settings.tables import InputSettings
from riftwatch.streams.cleaning import Cleaner, reasons
from riftwatch.streams.readers.json_events import decode_events

EVENT = {"time": 1717178400, "source": "a", "target": "b", "layer": "like"}
CLEANER = Cleaner(Settings(topics={"tax": ("tax",)}))


def message(**changes):
    return json.dumps(EVENT | changes).encode()


def nested(levels):
    return message()[:-1] + b', "extra": ' + b"[" * (levels - 1) + b"]" * (levels - 1) + b"}"


def clean(messages, first=0):
    places = range(first, first + len(messages))
    return CLEANER.clean(decode_events(messages, places), 1_800_000_000)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (None, reasons.NOT_JSON),
        (message()[:-5], reasons.NOT_JSON),
        (message() + message(), reasons.NOT_JSON),
        (b"[1]", reasons.NOT_JSON),
        (b"{}", reasons.NO_TIME),
        (message().replace(b'"a"', b'"\xe4"'), reasons.NOT_UTF8),
        (message(source="\ud800"), reasons.HALF_CHARACTER),
        (message(source=["a"]), reasons.NOT_A_VALUE),
        (message(target=True), reasons.NOT_A_VALUE),
        (message(target=9.06e17), reasons.ROUNDED_ID),
        (message(Source="c"), reasons.REPEATED_FIELD),
        (message(text="x" * MAX_MESSAGE_BYTES), reasons.TOO_LARGE),
        (nested(MAX_NESTING + 1), reasons.TOO_DEEP),
        (nested(100_000), reasons.TOO_DEEP),
    ],
    ids=range(14),
)
def test_a_bad_message_costs_only_itself(bad, reason):
    events, refused = clean([message(), bad, message()], first=10)
    assert events["place"].to_list() == [10, 12]
    assert refused.rows() == clean([bad], first=11).refused.rows() == [(11, reason)]


def test_unusual_but_sound_messages_are_read():
    capitals = json.dumps({key.title(): value for key, value in EVENT.items()}).encode()
    messages = [nested(MAX_NESTING), message(text="[{" * 99), b"\xef\xbb\xbf" + message(), capitals]
    events, refused = clean(messages)
    assert events.select(*EVENT).to_dicts() == [EVENT] * 4
    assert refused.is_empty()


@pytest.mark.parametrize("numbers", [[2**63 - 1], [2**64 + 1, 5], [10**40 + 1, "a"]])
def test_long_numeric_ids_keep_every_digit(numbers):
    events = clean([message(source=number) for number in numbers]).events
    assert events["source"].to_list() == list(map(str, numbers))


@pytest.mark.parametrize("half", ["\ud83d", "\ude00", "\ude00\ud83d", "\\\ud83d"])
def test_half_an_emoji_in_a_text_or_an_unused_field_costs_nothing(half):
    sent = message(source="\U0001f600\\ud83d", text=f"tax {half}…", bio=half)
    events, refused = clean([sent])
    assert events.select("source", "topic").rows() == [("\U0001f600\\ud83d", "tax")]
    assert refused.is_empty()


def test_pythons_nan_is_a_blank_but_not_inside_a_text():
    events = clean([message(topic=float("nan"), source='a"NaN', text="tax")]).events
    assert events.select("source", "topic").rows() == [('a"nan', "tax")]


def test_a_list_of_topics_is_joined_and_an_empty_one_is_blank():
    topics = [["tax", "rail"], ["tax"], [], "rail", [["tax"]]]
    frame = decode_events([message(topic=topic) for topic in topics], range(5))
    assert frame["topic"].to_list() == ["tax;rail", "tax", None, "rail", None]
    assert frame["problem"].to_list() == [None] * 4 + [reasons.NOT_A_VALUE]


def test_json_of_an_unknown_format_is_called_that(write, load):
    path = write('{"item": {"by": "a"}, "source": "app"}\n', "events.jsonl")
    with pytest.raises(InputError, match=r"not known.*X API v2.*Mastodon.*Jetstream.*time, source"):
        load(path)


def test_no_messages_give_no_rows():
    assert [len(frame) for frame in clean([])] == [0, 0]


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
likely = st.sampled_from(["2024-05-31", "01/02/2024", "1.5e+18", "@A", "tax", "true", "45443"])
values = likely | scalars | st.lists(scalars, max_size=1)
changes = st.dictionaries(
    st.sampled_from([*FIELDS, "Topic", "place", "problem"]), values, max_size=3
)
messages = changes.map(lambda changed: message(**changed)) | st.binary(max_size=10) | st.none()


@given(st.lists(messages, max_size=6))
def test_any_batch_gives_what_its_messages_give_one_by_one(batch):
    singly = [clean([one], first=place) for place, one in enumerate(batch)]
    events, refused = clean(batch)
    assert events.rows() == [row for part in singly for row in part.events.rows()]
    assert refused.rows() == [row for part in singly for row in part.refused.rows()]
    assert len(events) + len(refused) == len(batch)
    assert set(refused["reason"]) <= {v for v in vars(reasons).values() if isinstance(v, str)}


RECORDS = [EVENT | {"source": source} for source in ("a", "väki", 906123456789012345)]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
SOURCES = ["a", "väki", "906123456789012345"]


@pytest.mark.parametrize("block_bytes", [7, 1000])
@pytest.mark.parametrize(
    ("content", "places"),
    [
        (LINES, [1, 2, 3]),
        ("\ufeff" + LINES.replace("\n", "\r\n \r\n"), [1, 3, 5]),
        (gzip.compress(LINES.encode()), [1, 2, 3]),
        (json.dumps(RECORDS, ensure_ascii=False), [1, 1, 1]),
        (json.dumps(RECORDS, indent=2), [2, 8, 14]),
        ("\n".join(json.dumps(record, indent=2) for record in RECORDS), [1, 7, 13]),
    ],
    ids=range(6),
)
def test_each_form_of_json_file_gives_its_events_and_lines(
    write, load, content, places, block_bytes
):
    events, refused = load(write(content, "events.json"), block_bytes=block_bytes)
    assert (events["source"].to_list(), events["place"].to_list()) == (SOURCES, places)
    assert refused.is_empty()


@pytest.mark.parametrize(
    ("content", "refusal"),
    [
        (LINES + LINES[:30], (4, reasons.NOT_JSON)),
        (LINES[30 : LINES.index("\n") + 1] + LINES, (1, reasons.NOT_JSON)),
        (gzip.compress(LINES.encode())[:-4], (4, reasons.CUT_OFF)),
        (json.dumps(RECORDS * 2)[:270], (1, reasons.CUT_OFF)),
        (json.dumps(RECORDS)[:-1], (1, reasons.CUT_OFF)),
    ],
    ids=range(5),
)
def test_a_cut_in_a_json_file_costs_that_record_alone(write, load, content, refusal):
    events, refused = load(write(content, "events.jsonl"))
    assert (events["source"].to_list(), refused.rows()) == (SOURCES, [refusal])


def test_a_syntax_error_inside_an_array_names_its_line(write, load):
    with pytest.raises(InputError, match="line 8 is not valid JSON"):
        load(write(json.dumps(RECORDS, indent=2).replace('"v', "v"), "events.json"))


def test_a_files_own_keys_are_mapped(write, load):
    path = write(LINES.replace("source", "Author"), "events.jsonl")
    events = load(path, inputs=InputSettings(columns={"source": "author"})).events
    assert events["source"].to_list() == SOURCES
