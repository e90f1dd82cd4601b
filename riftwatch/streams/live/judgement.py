"""One judging of an election's log: a monitor, how far it has come, and what it has yet to store.

The live loop shows one. To redo results it makes a second, which then takes the first one's place.
"""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from riftwatch.detectors.alerts.reposts import HISTORY_DAYS
from riftwatch.engine.alerting import AlertStatus
from riftwatch.engine.bookmark import NEVER, Arrival, Bookmark, Unjudged
from riftwatch.engine.horizon import Horizon
from riftwatch.engine.monitor import Monitor
from riftwatch.engine.progress import Progress
from riftwatch.engine.state import State
from riftwatch.schemas.arrays import UInt64s
from riftwatch.schemas.batch import Batch
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.log import Entry, decode, without_accounts
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.silence import Silence
from riftwatch.schemas.snapshot import DayResults
from riftwatch.schemas.times import DAY, HOUR, next_multiple, seconds
from riftwatch.streams.keys import fingerprint
from riftwatch.streams.live.base import Fetch

KEPT_MIDNIGHTS = 8  # History that is up to a week late is redone from its own day.
# A feed moves on by less than this in a turn. While a longer step is judged, reading waits.
_SMALL_STEP = HOUR


@dataclass(frozen=True)
class Setup:
    """What results rest on beside the log. The callables are asked at each turn."""

    settings: Settings
    key: bytes
    roster: Callable[[], Roster]
    forgotten: Callable[[], UInt64s]
    gaps: Callable[[], Sequence[Silence]]

    def new_progress(self) -> Progress:
        settings = self.settings
        lateness, idle_after = seconds(settings.lateness), seconds(settings.kafka.idle_after)
        return Progress(lateness, idle_after, Horizon(seconds(settings.window)))

    def entries(self, fetch: Fetch) -> list[Entry]:
        entries = list(filter(None, map(decode, fetch.values)))
        if {entry.fingerprint for entry in entries} - {fingerprint(self.key)}:
            election = self.settings.election
            raise InputError(f"the log of {election} was written with another pseudonym key")
        return entries

    def read(self, state: bytes) -> State:
        return State.read(io.BytesIO(state), self.settings)


def midnight_name(midnight: int) -> str:
    """The name of a midnight's state. Names come round again, so that each replaces an old one."""
    return f"midnight-{midnight // DAY % KEPT_MIDNIGHTS}"


class Judgement:
    def __init__(
        self, setup: Setup, progress: Progress, bookmark: Bookmark, states: Sequence[State] = ()
    ) -> None:
        """The monitor goes on from these `states`, each of which overrules the one before."""
        self._setup, self.progress, self.bookmark = setup, progress, bookmark
        self.monitor = Monitor(setup.settings, setup.roster(), key=setup.key)
        for state in states:
            self.monitor.take_over(state)
        self.stored_revision = self.monitor.revision
        self.erasures = 0  # This many have been applied.
        self.ended: Monitor | None = None  # the results of a stream that has stopped
        self._ended_at: int | None = None
        self.monitor.on_midnight = self._keep_day
        # The rest waits to be stored.
        self.days: list[DayResults] = []
        self.states: dict[str, bytes | None] = {}
        self._episodes: dict[str, AlertStatus] = {}
        self._taken_at = self.monitor.watermark
        self.redone_after: int | None = None  # The days after this time replace those handed over.
        self.follow_setup()

    def succeed(self, old: "Judgement") -> None:
        """Get ready to replace everything that another judgement has stored."""
        kept = set(map(midnight_name, self.bookmark.midnights))
        self.states = (
            dict.fromkeys({*map(midnight_name, old.bookmark.midnights)} - kept) | self.states
        )
        self.bookmark.watched_until, self.stored_revision = old.bookmark.watched_until, -1

    def emptied(self) -> "Judgement":
        """One that goes on from here, with no event and no camp."""
        position = self.progress.position
        progress = replace(self._setup.new_progress(), position=position)
        empty = Judgement(
            self._setup, progress, Bookmark(position, redone=self.bookmark.redone + 1)
        )
        empty.succeed(self)
        empty.bookmark.final_until = next_multiple(self.progress.newest, DAY)
        return empty

    def follow_setup(self) -> bool:
        """Apply new erasures, roster and gaps. Returns whether an account or the roster changed."""
        monitor, roster, forgotten = self.monitor, self._setup.roster(), self._setup.forgotten()
        monitor.set_recording(self._setup.gaps())
        if len(forgotten) == self.erasures and monitor.roster is roster:
            return False
        monitor.set_roster(roster)
        monitor.forget(forgotten)
        self.erasures, self.ended, self._ended_at = len(forgotten), None, None
        return True

    def apply(self, fetch: Fetch) -> tuple[int, Arrival]:
        """Take the log's next entries. Gives the number of their events, and what those meant.

        The clock is to be moved next.
        """
        progress, horizon = self.progress, self.progress.horizon
        batch = progress.take(self._setup.entries(fetch), fetch.first, fetch.next)
        arrival = self.monitor.add(batch)
        if len(horizon.strays):
            horizon.strays = without_accounts(horizon.strays, self._setup.forgotten())
        if arrival.new:
            self.ended = self._ended_at = None
        if fetch.next <= self.bookmark.position:  # The stored state has seen these events.
            arrival = Arrival(arrival.new)
        if arrival.earliest < NEVER:
            self.doubt(arrival, fetch.first)
        return len(batch), arrival

    def add_day(self, day: int, events: Batch) -> None:
        """Take a whole day of a log that was read in advance, as a replay does."""
        self.monitor.add(events)
        self.move_clock((day + 1) * DAY)

    def move_clock(self, at_most: int = NEVER) -> None:
        progress = self.progress
        if progress.watermark is not None:
            self.monitor.advance(min(progress.time, at_most), progress.watermark)
            self.monitor.listen_until(min(progress.heard_until, at_most))

    def keep_up(self, *, is_refitting: bool, may_postpone: bool) -> None:
        """Like `move_clock`, but a small step leaves the alerts to another thread.

        With `may_postpone`, alerts are judged only once the watermark passes a midnight.
        """
        monitor, progress = self.monitor, self.progress
        if progress.watermark is None:
            return
        is_same_day = progress.watermark < next_multiple(monitor.watermark, DAY)
        if may_postpone and is_same_day and not monitor.is_closing_day:
            monitor.move_clock(progress.time)
        elif progress.watermark > monitor.watermark + _SMALL_STEP:
            self.move_clock()
        else:
            monitor.listen_until(progress.heard_until)
            # A midnight cannot take its links before a refit has ended.
            monitor.start_judging(progress.time, progress.watermark, may_fit=not is_refitting)

    @property
    def is_behind(self) -> bool:
        """Whether the alerts have yet to be judged up to the watermark."""
        monitor, progress = self.monitor, self.progress
        due = min(progress.watermark or 0, progress.time)
        return bool(monitor.judging) or monitor.is_closing_day or monitor.watermark < due

    @property
    def counted_time(self) -> int:
        """Where the window would end if it did not wait at a midnight for late events."""
        progress, clock = self.progress, self.monitor.time
        time = min(progress.time, progress.newest + 1)
        return time if clock < time <= clock + progress.lateness + _SMALL_STEP else clock

    @property
    def is_near_midnight(self) -> bool:
        """Whether the window waits at a midnight that the watermark will soon reach."""
        monitor = self.monitor
        return self.counted_time > monitor.time and monitor.watermark > monitor.time - _SMALL_STEP

    def doubt(self, arrival: Arrival, position: int) -> None:
        """Note that the results must be redone. That is stored, so that a crash cannot lose it."""
        unjudged = self.bookmark.unjudged = self.bookmark.unjudged or Unjudged(position)
        before = unjudged.events.late_from // DAY, unjudged.events.old_from // DAY
        unjudged.events.join(arrival)
        if before != (unjudged.events.late_from // DAY, unjudged.events.old_from // DAY):
            self.stored_revision = -1

    def misjudged_from(self) -> int | None:
        """From when strays have given other results than a replay's, if they have."""
        horizon = self.progress.horizon
        # The stored state may have followed strays that this reading of the log has held back.
        if len(horizon.strays) and self.monitor.watermark > horizon.time + DAY:
            return 0
        return horizon.misjudged_from()

    def end_if_stopped(self) -> bool:
        """Judge the last minutes of a stopped stream. Returns whether that closed a day."""
        until = self.progress.last_moment
        if not until or until == self._ended_at or self.bookmark.unjudged or self.is_behind:
            return False
        self.ended, self._ended_at = self.monitor.ended(self.progress.horizon.newest, until), until
        return self.has_closed_last_day

    @property
    def has_closed_last_day(self) -> bool:
        return self._ended_at is not None and self._ended_at % DAY == 0

    def take_episodes(self) -> tuple[dict[str, AlertStatus], int]:
        """The episodes by id, and the time after which none is missing from them."""
        monitor, episodes, self._episodes = self.monitor, self._episodes, {}
        for alert, last_open in (self.ended or monitor).episodes():
            # Nothing is known of the time after the last event.
            is_sure = alert.ended or not self.ended
            episodes[alert.id] = AlertStatus(alert, last_open if is_sure else monitor.watermark)
        known_after = min(self._taken_at, (self.ended or monitor).watermark - HISTORY_DAYS * DAY)
        self._taken_at = monitor.watermark
        return episodes, known_after

    def state(self, *, with_events: bool = False) -> State:
        self.bookmark.position = max(self.bookmark.position, self.progress.position)
        progress = self.progress if with_events else None
        state = self.monitor.state(with_events=with_events)
        return replace(state, bookmark=self.bookmark, progress=progress)

    def without_forgotten(self, state: bytes) -> bytes:
        """A midnight's state, with today's erasures."""
        other = Judgement(self._setup, self.progress, Bookmark(), [self._setup.read(state)])
        return other.monitor.state().to_bytes()

    def _keep_day(self, monitor: Monitor, day: DayResults) -> None:
        midnight, kept = day.snapshot.time, KEPT_MIDNIGHTS * DAY
        self.days = [*(each for each in self.days if each.snapshot.time < midnight), day]
        if monitor is not self.monitor:  # It has ended the input, and more may yet come.
            return
        # The monitor drops an episode after three weeks, which one turn may span.
        self._episodes |= {each.alert.id: each for each in monitor.episodes()}
        if midnight > self.progress.newest - kept:
            self.states[midnight_name(midnight)] = monitor.state().to_bytes()
            recent = (each for each in self.bookmark.midnights if midnight - kept < each < midnight)
            self.bookmark.midnights = [*recent, midnight]
