"""Only a post that is surely a roster account's own is ever named, or kept as text."""

import polars as pl
import pytest
from msgspec.structs import replace

from riftwatch import Member, Roster, Settings
from riftwatch.engine.pseudonyms import LOCAL_KEY
from riftwatch.schemas.alerts import AmplifiedPost
from riftwatch.sinks.folder import read_alerts
from riftwatch.streams.intake import Intake
from tests.kafka.events import NOON
from tests.report.folders import spike, write_folder

ROSTER = Roster(tuple(map(Member, ("ann", "ann@social.example", "did:plc:ann"))))


def named(*batches, target="ann", layer="repost"):
    intake, names = Intake(Settings(), LOCAL_KEY, ROSTER), set()
    for batch in batches:
        rows = pl.DataFrame(batch, ["source", "post"], orient="row")
        rows = rows.with_columns(time=NOON, target=pl.lit(target), layer=pl.lit(layer))
        prepared = intake.prepare(intake.cleaner.numbered(rows), NOON)
        names |= {*prepared.batches["default"].post_names.values()}
    return names


@pytest.mark.parametrize(
    ("target", "post", "is_named"),
    [
        ("ann", "1780000000000000001", True),
        ("ann", "https://x.com/Ann/status/17", True),
        ("ann", "t.me/ann/17", True),
        ("ann", "https://bsky.app/profile/ann/post/3k", True),
        ("did:plc:ann", "at://did:plc:ann/app.bsky.feed.post/3k", True),
        ("ann@social.example", "https://social.example/users/ann/statuses/17", True),
        ("ann@social.example", "https://social.example/@ann/17", True),
        ("ann", "https://x.com/jane/status/17", False),
        ("ann", "https://x.com/joann/status/17", False),
        ("ann", "https://x.com/ann/status/17?via=jane", False),
        ("ann", "ann/17", True),
        ("ann", "jane/17", False),
        ("ann", "did:plc:jane", False),
        ("ann", "thanks @jane", False),
        ("did:plc:ann", "at://did:plc:jane/app.bsky.feed.repost/3k", False),
        ("ann@social.example", "https://other.example/@ann/17", False),
        ("bo", "https://x.com/bo/status/17", False),
    ],
)
def test_a_link_must_name_the_roster_account_and_nobody_else(target, post, is_named):
    assert named([("cy", post), ("di", post)], target=target) == ({post} if is_named else set())


def test_a_reposts_own_id_is_not_kept_however_often_it_comes():
    assert named([("cy", "1"), ("cy", "1"), ("di", "2")], [("cy", "1")]) == set()


def test_a_post_is_named_from_its_second_reposter_on_in_whichever_batch():
    assert named([("cy", "1")], [("di", "1")]) == {"1"}


def test_the_post_of_a_mention_is_the_citizens():
    assert named([("cy", "1"), ("di", "1")], layer="mention") == set()


def test_private_posts_in_a_stored_alert_are_not_read_back(tmp_path):
    listed = [("x.com/ann/status/1", 9), ("x.com/jane/status/2", 2), ("3", 1)]
    posts = tuple(AmplifiedPost(post=post, account="ann", reposts=n) for post, n in listed)
    alert = replace(spike(1), evidence=replace(spike(1).evidence, amplified_posts=posts))
    (read,) = read_alerts(write_folder(tmp_path, [[]], alerts=[alert]))
    assert read.evidence.amplified_posts == posts[:1]
