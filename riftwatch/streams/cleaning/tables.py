"""Checks that need a table as a whole, which Kafka's messages are not."""

from collections.abc import Callable, Iterable

import polars as pl

from riftwatch.schemas.events import name_key
from riftwatch.schemas.settings import Settings
from riftwatch.streams.cleaning.accounts import refuse_zeroed_ids
from riftwatch.streams.cleaning.dates import DateColumn
from riftwatch.streams.cleaning.names import respell


class TableContext:
    """Carries what the rows of one file or frame tell about each other from chunk to chunk."""

    def __init__(self, settings: Settings, all_times: Callable[[], Iterable[pl.Series]]) -> None:
        self._dates = DateColumn(settings.inputs.date_order, all_times)
        self._topics: dict[str, str] = {}
        self._ids_checked = False

    def settle(self, frame: pl.DataFrame) -> pl.DataFrame:
        if not self._ids_checked:
            for name in ("source", "target", "id", "post"):
                if name in frame:
                    refuse_zeroed_ids(frame[name])
            self._ids_checked = True
        if "topic" in frame:
            frame = frame.with_columns(respell(frame["topic"], self._first_spelling))
        return self._dates.settle(frame)

    def _first_spelling(self, topic: str) -> str:
        return self._topics.setdefault(name_key(topic), topic)
