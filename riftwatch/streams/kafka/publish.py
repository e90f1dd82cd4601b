"""Events to the events topic, one JSON object a message."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from time import time as wall_clock

import kafka.errors
import polars as pl
from kafka import KafkaProducer

from riftwatch.engine.pseudonyms import LOCAL_KEY
from riftwatch.engine.strays import STRAY_DATE, most_in_one_file, stray_days
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import PLACE
from riftwatch.schemas.run import REFUSED_SCHEMA, first_of_each_reason, refusals
from riftwatch.schemas.settings import DEFAULT_ELECTION, Settings
from riftwatch.schemas.times import DAY, seconds
from riftwatch.streams.cleaning import Cleaner
from riftwatch.streams.cleaning.early_times import EARLIEST
from riftwatch.streams.copies import numbered, row_digests
from riftwatch.streams.kafka.connection import client_options
from riftwatch.streams.kafka.topics import ensure_topics
from riftwatch.streams.readers import EventFiles
from riftwatch.streams.sources import as_roster

# Waiting for the broker after so many keeps the partitions level in event time.
_EVENTS_PER_FLUSH = 20_000


def read_in_time_order(files: Sequence[Path], settings: Settings) -> tuple[pl.DataFrame, list[str]]:
    """The events that a replay would use, and a line for each reason to leave a row out.

    Sent in any other order, they would reach the worker as late events.
    """
    cleaner, roster = Cleaner(settings), as_roster(None, settings)
    chunks, refused = [], [pl.DataFrame(schema=REFUSED_SCHEMA)]
    files = list({file.resolve(): file for file in files}.values())
    opened = EventFiles(files, settings, roster)
    for file in files:
        for chunk in opened.chunks(file):
            cleaned = cleaner.clean(chunk.frame, int(wall_clock()), keep_text=True)
            chunks.append((_for_sending(cleaned.events, settings), file, chunk.unit))
            refused.append(refusals(cleaned.refused, str(file), chunk.unit))
    if not any(len(events) for events, _, _ in chunks):
        reasons = first_of_each_reason(pl.concat(refused))
        raise InputError("\n  ".join([f"{', '.join(map(str, files))} has no usable row", *reasons]))
    by_file = groupby(chunks, key=lambda chunk: chunk[1])
    whole_files = [pl.concat(events for events, _, _ in parts) for _, parts in by_file]
    if any((events["time"] < EARLIEST).any() for events in whole_files):
        raise InputError("a worker refuses times that count from 0: give the events their dates")
    is_stray = _is_stray(whole_files, settings)
    for events, file, unit in chunks:
        strays = events.filter(is_stray).with_columns(reason=pl.lit(STRAY_DATE))
        refused.append(refusals(strays, str(file), unit))
    events = pl.concat(map(_with_ids, whole_files)).filter(~is_stray)
    in_order = events.drop(PLACE).sort("time", maintain_order=True)
    return in_order, first_of_each_reason(pl.concat(refused))


def _is_stray(files: Sequence[pl.DataFrame], settings: Settings) -> pl.Expr:
    """Each election has a clock of its own, and so its own strays."""
    election, day = pl.col("election").fill_null(settings.election), pl.col("time") // DAY
    counts = [events.group_by(election, day).len() for events in files]
    tests = []
    for name in pl.concat(counts)["election"].unique():
        own = (dict(each.filter(election=name).select("time", "len").rows()) for each in counts)
        days = stray_days(most_in_one_file(own), seconds(settings.window))
        tests.append((election == name) & day.is_in(days))
    return pl.any_horizontal(tests)


def _for_sending(events: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Text is sent only where the worker's keywords may still have to find the topic in it."""
    events = events.with_columns(digest=row_digests(events, LOCAL_KEY))
    needs_text = pl.col("topic").is_null() & (not settings.topics)
    return events.with_columns(text=pl.when(needs_text).then("text"))


def _with_ids(events: pl.DataFrame) -> pl.DataFrame:
    """Give one file's rows an id where they have none, so that sending it again adds nothing."""
    ids = pl.Series(numbered(events["digest"].to_numpy())).cast(pl.String)
    return events.with_columns(pl.col("id").fill_null("row-" + ids)).drop("digest")


def as_messages(events: pl.DataFrame) -> list[bytes]:
    """Each row as a JSON object, without the columns that no row uses."""
    if "deleted" in events and not events["deleted"].any():
        events = events.drop("deleted")
    used = [column for column in events if column.null_count() < len(events)]
    return pl.DataFrame(used).write_ndjson().encode().splitlines()


class Publisher:
    """Creates the topics if need be, and deals events evenly over the partitions."""

    def __init__(self, settings: Settings) -> None:
        self.topic = ensure_topics(settings).events
        self.sent = 0  # the events that the broker has confirmed
        self._election = settings.election
        self._producer = KafkaProducer(
            batch_size=64 * 1024,
            linger_ms=100,
            compression_type="gzip",
            reconnect_backoff_max_ms=1000,
            metrics_enabled=False,
            **client_options(settings.kafka),
        )

    def close(self) -> None:
        with suppress(kafka.errors.KafkaTimeoutError):  # `send` has said what was not delivered
            self._producer.close(timeout=1)

    def send(self, events: pl.DataFrame, on_progress: Callable[[int], object] = int) -> None:
        """Send cleaned events in their order, and return once the broker has them all."""
        for some in self._slices(events):
            try:
                self._send(as_messages(some))
            except kafka.errors.KafkaError as error:
                raise InputError(
                    f"Kafka stopped taking events after the first {self.sent:,}: {error}"
                ) from None
            on_progress(self.sent)

    def _slices(self, events: pl.DataFrame) -> Iterator[pl.DataFrame]:
        if self._election != DEFAULT_ELECTION:
            events = events.with_columns(pl.col("election").fill_null(self._election))
        return events.iter_slices(_EVENTS_PER_FLUSH)

    def _send(self, messages: list[bytes]) -> None:
        topic, send = self.topic, self._producer.send
        receipts = [
            send(topic.name, message, partition=number % topic.partitions)
            for number, message in enumerate(messages, self.sent)
        ]
        self._producer.flush()
        for receipt in receipts:
            if receipt.failed():
                raise receipt.exception
        self.sent += len(messages)
