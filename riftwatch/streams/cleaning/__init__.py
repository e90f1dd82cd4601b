"""From raw rows to valid events in one spelling, and a reason for each row that is refused."""

import re
from typing import Any, NamedTuple

import polars as pl

from riftwatch.schemas.events import ALL_TOPICS, PLACE, PROBLEM, name_key, plain_name
from riftwatch.schemas.limits import MAX_MESSAGE_BYTES, MAX_NAME_BYTES, MAX_SECONDS_AHEAD
from riftwatch.schemas.settings import Settings
from riftwatch.streams.cleaning import reasons
from riftwatch.streams.cleaning.accounts import (
    MISSING_WORDS,
    clean_accounts,
    clean_ids,
    normal_account,
)
from riftwatch.streams.cleaning.columns import Layout, as_text, no_text, with_places
from riftwatch.streams.cleaning.names import (
    PERSONAL,
    clean_deleted,
    clean_layer,
    impersonal,
    respell,
)
from riftwatch.streams.cleaning.reasons import Faults
from riftwatch.streams.cleaning.tables import TableContext
from riftwatch.streams.cleaning.times import unix_seconds
from riftwatch.streams.cleaning.topics import TopicMatcher

__all__ = ["Cleaned", "Cleaner", "normal_account"]

# A comma and a space are not enough, since a topic may be "Health, care and pensions".
_LIST = re.compile(r"""[\w #-]+(?:(?:[;|]|,(?![ 0-9]))[\w #-]*)+|\[[\w #,'"-]+\]""")
_LAST_SECOND = 2**32 - 1
_NONE_REFUSED = pl.DataFrame(schema={PLACE: pl.Int64, "reason": pl.String})

Columns = dict[str, pl.Series]


class Cleaned(NamedTuple):
    events: pl.DataFrame  # place, time, source, target, layer, topic, id, post, election, deleted
    refused: pl.DataFrame  # place, reason


def refusals(places: pl.Series, faults: Faults) -> pl.DataFrame:
    if faults.reasons is None:
        return _NONE_REFUSED.clone()
    return pl.DataFrame({PLACE: places, "reason": faults.reasons}).drop_nulls("reason")


class Cleaner:
    """Validates each row alone and keeps no state, so batching cannot change a result."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._matcher = TopicMatcher(settings.topics)
        self._topics = {name_key(topic): topic for topic in settings.topics}

    def clean(self, frame: pl.DataFrame, now: int, *, keep_text: bool = False) -> Cleaned:
        """Sort a frame from a reader or `numbered` into events and refusals. `now` is Unix time."""
        raw: Columns = {column.name: column for column in frame.get_columns()}
        blank, faults = no_text(len(frame)), Faults()
        faults.add_each(as_text(raw.get(PROBLEM, blank)))
        events = {
            PLACE: raw[PLACE].cast(pl.Int64),
            "time": self._times(raw.get("time", blank), now, faults),
            "source": clean_accounts(raw.get("source", blank), faults),
            "target": clean_accounts(raw.get("target", blank), faults),
            "layer": respell(raw.get("layer", blank), clean_layer),
            "topic": self._topics_of(raw, blank, faults),
            "id": clean_ids(raw["id"], faults) if "id" in raw else blank,
            "post": clean_ids(raw["post"], faults) if "post" in raw else blank,
            "election": respell(raw["election"], self._election) if "election" in raw else blank,
            "deleted": (
                clean_deleted(raw["deleted"], faults) if "deleted" in raw else blank.is_not_null()
            ),
        }
        if keep_text:
            events["text"] = as_text(raw.get("text", blank))
        _check_complete(events, faults)
        sound = pl.DataFrame(events)
        if faults.reasons is not None:
            sound = sound.filter(faults.reasons.is_null())
        return Cleaned(sound, refusals(events[PLACE], faults))

    def numbered(self, frame: Any) -> pl.DataFrame:
        """A user's polars or pandas frame, treated as a file would be."""
        layout = Layout.of_events(self._settings.inputs.columns)
        table = layout.select(frame)
        needed = ("time", "source") if "deleted" in table else layout.required
        if missing := [name for name in needed if name not in table]:
            raise layout.lacking(missing)
        table = with_places(table)
        return TableContext(self._settings, lambda: [table["time"]]).standardise(table)

    def _times(self, column: pl.Series, now: int, faults: Faults) -> pl.Series:
        settings = self._settings
        times = unix_seconds(column, settings.time_zone, settings.inputs.date_order, faults)
        faults.add(reasons.EARLY_TIME, times < 0)
        faults.add(reasons.FUTURE_TIME, times > min(now + MAX_SECONDS_AHEAD, _LAST_SECOND))
        return times

    def _topics_of(self, raw: Columns, blank: pl.Series, faults: Faults) -> pl.Series:
        topics = respell(raw["topic"], self._topic) if "topic" in raw else blank
        if "text" in raw and self._topics and topics.has_nulls():
            texts = as_text(raw["text"]).zip_with(topics.is_null(), blank)
            faults.add_longer(reasons.TOO_LARGE, texts, MAX_MESSAGE_BYTES)
            topics = topics.fill_null(self._matcher.topics_of(texts))
        reserved = topics == ALL_TOPICS
        return blank.zip_with(reserved, topics) if reserved.any() else topics

    def _topic(self, written: str) -> str | None:
        name = plain_name(written)
        if name_key(name) == ALL_TOPICS:
            return ALL_TOPICS
        if declared := self._topics.get(name_key(name)):
            return declared
        listed = {name_key(part) for part in re.split("[;|,]", name)} - {""}
        if len(listed) > 1 and (_LIST.fullmatch(name) or len(listed & self._topics.keys()) > 1):
            return ALL_TOPICS  # an event of two topics enters neither
        return None if name in MISSING_WORDS else impersonal(name)

    def _election(self, written: str) -> str | None:
        if name_key(written) == name_key(self._settings.election):
            return self._settings.election
        return None if written.strip() in MISSING_WORDS else impersonal(written.strip())


def _check_complete(events: Columns, faults: Faults) -> None:
    deleted = events["deleted"]
    faults.add_missing(reasons.NO_SOURCE, events["source"])
    for name, reason in (("target", reasons.NO_TARGET), ("layer", reasons.NO_LAYER)):
        if events[name].has_nulls():
            faults.add(reason, events[name].is_null() & ~deleted)
    if deleted.any():
        faults.add(reasons.NO_DELETED_ID, events["id"].is_null() & deleted)
    for name in ("layer", "topic", "election"):
        if events[name].null_count() < len(deleted):
            faults.add_longer(reasons.LONG_NAME, events[name], MAX_NAME_BYTES)
            faults.add(reasons.PERSONAL_NAME, events[name] == PERSONAL)
