from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import topic_set, topics_in
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.settings.tables import InputSettings
from riftwatch.streams.cleaning import Cleaner, normal_account, reasons

NOW = 1_800_000_000
ROW = {"time": 1_717_178_400, "source": "a", "target": "b", "layer": "repost"}
SCHEMA = (
    {"place": pl.Int64, "time": pl.Int64}
    | dict.fromkeys(["source", "target", "layer", "topic", "id", "post", "election"], pl.String)
    | {"deleted": pl.Boolean}
)
CLEANER = Cleaner(Settings(topics={"Climate": ("heat",), "tax": ("tax",)}))


def clean(frame):
    return CLEANER.clean(CLEANER.numbered(frame), NOW)


def clean_one(**changes):
    return clean(pl.DataFrame([ROW | changes]))


@pytest.mark.parametrize(
    ("written", "account"),
    [
        (" @SenSmith ", "sensmith"),
        ("\u202a@ann.bsky.social\u202c", "ann.bsky.social"),
        ("@Ann@Example.org", "ann@example.org"),
        ("https://x.com/SenSmith?s=20", "sensmith"),
        ("https://bsky.app/profile/did:plc:abc", "did:plc:abc"),
        ("VA\u0308KI", "väki"),
        ("\uff20\uff21nn", "ann"),
        ("NA", "na"),
        ("null", "null"),
        ("007", "007"),
        ("1e345", "1e345"),
        ("12345.0", "12345"),
        ("'906123456789012345", "906123456789012345"),
        ('="906123456789012345"', "906123456789012345"),
        (906123456789012345, "906123456789012345"),
        (12345.0, "12345"),
    ],
)
def test_an_account_has_one_spelling(written, account):
    assert clean_one(source=written).events["source"].item() == account
    assert normal_account(str(written)) == account


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"source": None}, reasons.NO_SOURCE),
        ({"source": " @ "}, reasons.NO_SOURCE),
        ({"target": ""}, reasons.NO_TARGET),
        ({"target": float("nan")}, reasons.NO_TARGET),
        ({"layer": " "}, reasons.NO_LAYER),
        ({"source": "9.06e+17"}, reasons.ROUNDED_ID),
        ({"source": "9.06e17"}, reasons.ROUNDED_ID),
        ({"target": "9,06E+17"}, reasons.ROUNDED_ID),
        ({"target": 9.06123456789e17}, reasons.ROUNDED_ID),
        ({"target": "906123456789012352.0"}, reasons.ROUNDED_ID),
        ({"id": "1.5E+18"}, reasons.ROUNDED_ID),
        ({"source": "#NAME?"}, reasons.ERROR_CELL),
        ({"source": "x" * 1025}, reasons.LONG_ID),
        ({"post": "x" * 1025}, reasons.LONG_ID),
        ({"layer": "x" * 201}, reasons.LONG_NAME),
        ({"topic": "ä" * 101}, reasons.LONG_NAME),
        ({"election": "x" * 201}, reasons.LONG_NAME),
        ({"text": "x" * 300_000}, reasons.TOO_LARGE),
        ({"deleted": "perhaps"}, reasons.BAD_DELETED),
        ({"deleted": True}, reasons.NO_DELETED_ID),
    ],
)
def test_an_unusable_row_is_refused_with_its_reason(changes, reason):
    events, refused = clean_one(**changes)
    assert refused.rows() == [(0, reason)]
    assert events.is_empty()
    assert events.schema == SCHEMA


@pytest.mark.parametrize(
    ("changes", "field", "value"),
    [
        ({"layer": " ReTweet "}, "layer", "repost"),
        ({"layer": "\uff32epost."}, "layer", "repost"),
        ({"topic": " Own Topic "}, "topic", "Own Topic"),
        ({"topic": "CLIMATE", "text": "tax"}, "topic", "Climate"),
        ({"topic": "", "text": "tax"}, "topic", "tax"),
        ({"text": "tax heat"}, "topic", topic_set(["Climate", "tax"])),
        ({"topic": "All", "text": "tax"}, "topic", None),
        ({"topic": "NA"}, "topic", None),
        ({"id": "NA"}, "id", None),
        ({"id": " AbC "}, "id", "AbC"),
        ({"election": " fi-2027 "}, "election", "fi-2027"),
        ({"election": "Default"}, "election", "default"),
        ({"deleted": "FALSE"}, "deleted", False),
        ({"deleted": None}, "deleted", False),
        ({"deleted": 1, "id": 7, "target": None, "layer": None}, "deleted", True),
    ],
)
def test_other_fields_have_one_spelling(changes, field, value):
    events = clean_one(**changes).events
    assert events[field].to_list() == [value]
    assert events.schema == SCHEMA


def test_a_pandas_frame_with_its_own_headers_and_types_is_read():
    frame = pd.DataFrame(
        {
            "Author ": pd.Categorical(["@A", "b", None]),
            "source": ["an app"] * 3,
            "TARGET": [906123456789012345, "b", 1.0],
            "layer": "like",
            "place": [10, 20, 30],
            "id": pd.array([1, None, 3], dtype="Int64"),
            7: [object()] * 3,
        },
        index=pd.DatetimeIndex([datetime.fromtimestamp(ROW["time"], UTC)] * 3, name="time"),
    )
    cleaner = Cleaner(Settings(inputs=InputSettings(columns={"source": "author"})))
    events, refused = cleaner.clean(cleaner.numbered(frame), NOW)
    assert events.select("place", "time", "source", "target", "id").rows() == [
        (0, ROW["time"], "a", "906123456789012345", "1"),
        (1, ROW["time"], "b", "b", None),
    ]
    assert refused.rows() == [(2, reasons.NO_SOURCE)]


def test_a_frame_decides_its_date_order_as_a_file_does():
    frame = pl.DataFrame([ROW | {"time": time} for time in ("01/02/1980", "13/01/1980")])
    assert (clean(frame).events["time"] // 86400 - 3652).to_list() == [31, 12]


def test_dates_that_a_frame_holds_as_numbers_are_not_read_as_1970():
    assert clean_one(time=20240531).events["time"].item() == ROW["time"] - 18 * 3600
    assert clean_one(time=45443.75).refused.rows() == [(0, reasons.SERIAL_DATE)]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pl.DataFrame([ROW]).drop("layer"), "no column is headed `layer`"),
        (pl.DataFrame([ROW | {"Source": "c"}]), "`source` is repeated"),
        (pl.DataFrame([ROW | {"target": ["b"]}]), "`target` holds List"),
        (pd.DataFrame([ROW | {"target": ["b"]}]), "`target` holds lists"),
        ([ROW], "DataFrame"),
    ],
)
def test_an_unusable_frame_says_why(frame, message):
    with pytest.raises(InputError, match=message):
        clean(frame)


def test_a_users_own_place_and_problem_columns_are_ignored():
    assert clean_one(place=7, problem="potholes").events["place"].to_list() == [0]


@pytest.mark.parametrize(
    ("cell", "topics"),
    [
        ("rail;ports", ["ports", "rail"]),
        ("rail | ports", ["ports", "rail"]),
        ("rail,ports", ["ports", "rail"]),
        ("['rail', 'ports']", ["ports", "rail"]),
        ('["rail", "Health, care"]', ["Health, care", "rail"]),
        ("['rail']", ["rail"]),
        ("[]", []),
        ("[draft]", ["[draft]"]),
        ("R&amp;D", ["R&amp;D"]),
        ("rail;all;NA;rail", ["rail"]),
        ("Health, care and pensions", ["Health, care and pensions"]),
        ("Health, care and pensions;rail", ["Health, care and pensions", "rail"]),
        ("tax, SEA", ["Sea", "Tax"]),
        ("In|Out;tax", ["In|Out", "Tax"]),
        (f"{'a' * 200};{'b' * 200}", ["a" * 200, "b" * 200]),
    ],
)
def test_a_cell_that_lists_topics_enters_each(cell, topics):
    cleaner = Cleaner(Settings(topics=dict.fromkeys(["Tax", "Sea", "In|Out"], ())))
    row = {"time": "2024-05-01", "source": "ann", "target": "bo", "layer": "like", "topic": cell}
    for _ in range(2):  # `publish` sends cleaned events, which a worker cleans again.
        row["topic"] = cleaner.clean(cleaner.numbered(pl.DataFrame([row])), 2**31).events["topic"][
            0
        ]
        assert topics_in(row["topic"]) == topics


@pytest.mark.parametrize("layer", ["share", "Shares", "forward", "forwarded", "RT"])
def test_a_share_or_a_forward_is_a_repost(layer):
    assert clean_one(layer=layer).events["layer"].to_list() == ["repost"]


@pytest.mark.parametrize("field", ["layer", "topic", "election"])
@pytest.mark.parametrize("text", ["RT @jane: vote", "see https://jane.example"])
def test_a_post_in_a_column_of_names_never_becomes_a_label(field, text):
    assert clean_one(**{field: text}).refused.rows() == [(0, reasons.PERSONAL_NAME)]


@pytest.mark.parametrize(
    ("written", "layer"), [("Retweets", "repost"), ("boost", "repost"), ("FOLLOWS", "follow")]
)
def test_a_layer_keeps_its_rule_in_any_usual_spelling(written, layer):
    assert clean_one(layer=written).events["layer"].to_list() == [layer]


def test_an_empty_frame_gives_empty_results():
    events, refused = clean(pl.DataFrame([ROW]).clear())
    assert (events.schema, len(events), len(refused)) == (SCHEMA, 0, 0)


pieces = [*"@ aA1'\"=\u200b\u0308İ\xa0#", ".0", "e+1", "NA", "x.com/", "all", "retweet", "tax"]
cells = st.none() | st.lists(st.sampled_from(pieces), max_size=4).map("".join)
names = ("source", "target", "layer", "topic", "id", "post", "election", "text")


@given(st.lists(st.fixed_dictionaries(dict.fromkeys(names, cells)), min_size=1, max_size=12))
def test_cleaning_cleaned_rows_changes_nothing(rows):
    frame = pl.DataFrame(rows, dict.fromkeys(names, pl.String)).with_row_index("place")
    events, refused = CLEANER.clean(frame.with_columns(time=ROW["time"]), NOW)
    again = CLEANER.clean(events, NOW)
    assert again.events.equals(events)
    assert sorted([*events["place"], *refused["place"]]) == list(range(len(rows)))
