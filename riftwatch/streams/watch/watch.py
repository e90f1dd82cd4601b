"""The detectors' clock and memory."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from riftwatch.detectors.camps.fit import TopicFit
from riftwatch.detectors.spikes.buckets import BUCKET, PER_DAY, PER_HOUR
from riftwatch.schemas.alerts import Alert
from riftwatch.schemas.arrays import Arrays, UInt64s
from riftwatch.schemas.batch import Batch
from riftwatch.schemas.catalogue.alerts import SHIFT_READY
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.times import DAY, next_multiple, seconds
from riftwatch.streams.watch.counting import are_voices
from riftwatch.streams.watch.day import Day
from riftwatch.streams.watch.evidence import naming_only
from riftwatch.streams.watch.history import HISTORY_DAYS, History
from riftwatch.streams.watch.labels import Labels, Members
from riftwatch.streams.watch.memory import Memory, pack, unpack
from riftwatch.streams.watch.outputs import episode_samples, flow_rows, flow_samples, flow_table
from riftwatch.streams.watch.spikes import judge

_SHIFT_SHARE = 0.2  # of the false alerts that the settings allow; spikes get the rest


class Watch:
    """With `archive`, as in a replay, no alert and no hour of flow is ever dropped."""

    def __init__(self, settings: Settings, *, archive: bool = False) -> None:
        self.version = 0  # goes up whenever `memory` must be stored before results are shown
        self.last_event = 2**32  # where the input is known to end
        self._window = seconds(settings.window)
        self._false_per_week = settings.alerts.false_alerts_per_topic_week
        self._archive = archive
        self._old_alerts: list[Alert] = []
        self._old_flow: list[pl.DataFrame] = []
        self._members = Members(Roster(), np.empty(0, np.uint64))
        self._history = History()
        self._memory = Memory()
        self._day: Day | None = None  # None until the events behind the memory are at hand

    def set_roster(self, roster: Roster, pseudonyms: UInt64s) -> None:
        self._members = Members(roster, pseudonyms)
        self._name_only({member.account for member in roster.members})

    def observe(self, batch: Batch) -> None:
        """Take reposts in any order. A late one still counts in the windows yet to be judged."""
        self._history.add(batch)

    def advance(self, settled: int) -> None:
        """Judge every whole bucket before `settled`."""
        memory = self._memory
        if settled < memory.settled:
            return
        judged, until = self._judged, settled // BUCKET
        memory.settled = settled
        if not memory.labels:
            return
        day = self._day or self._open_day(judged // PER_DAY)
        while judged < until:
            if judged == day.midnight + PER_DAY:
                self._leave_day()
                day = self._open_day(day.number + 1)
            end = min(until, day.midnight + PER_DAY)
            day.catch_up()
            if judged < (seen := min(end, self.last_event // BUCKET + 1)):
                self.version += judge(day, memory.episodes, self._members, judged, seen)
            judged = end

    def new_day(
        self, midnight: int, fits: Mapping[str, TopicFit], samples: Sequence[Sample]
    ) -> None:
        """Take a midnight's fits and results. One that the memory has seen is passed over."""
        memory = self._memory
        if midnight <= memory.shifts.midnight:
            return
        self.advance(midnight)
        self._leave_day()
        self._history.turn_to(midnight // DAY)
        labels = {topic: self._labels(topic, fit, midnight) for topic, fit in fits.items()}
        # A campaign must not change the labels by which it is measured.
        held = {
            each.topic: memory.labels[each.topic] for each in memory.episodes if not each.closed
        }
        memory.labels = dict(sorted((labels | held).items()))
        changed = {topic for topic, fit in fits.items() if fit.camps_changed}
        false_per_week = _SHIFT_SHARE * self._false_per_week
        yesterday = (midnight - DAY) // BUCKET
        spiking = {
            e.topic for e in memory.episodes if e.alert and (not e.closed or e.end > yesterday)
        }
        memory.shifts.new_day(midnight, samples, changed, spiking, self._window, false_per_week)
        self._drop_episodes(closed_before=midnight - HISTORY_DAYS * DAY)
        self._open_day(midnight // DAY)
        self.version += 1

    def forget(self, pseudonyms: UInt64s) -> None:
        """Erase these accounts from the kept reposts, the labels and the alerts' evidence."""
        memory = self._memory
        self._history.forget(pseudonyms)
        memory.labels = {topic: each.without(pseudonyms) for topic, each in memory.labels.items()}
        listed = self._members.by_pseudonym
        self._name_only({listed[each].account for each in listed.keys() - set(pseudonyms.tolist())})
        if self._day:
            self._open_day(self._day.number)
        self.version += 1

    def samples(self) -> list[Sample]:
        if not self._memory.settled:
            return []
        now = self._judged * BUCKET
        recent = [(alert, time) for alert, time in self._alerts() if time > now - DAY]
        readiness = self._memory.shifts.readiness().items()
        return [
            *(flow_samples(self._day, self._judged) if self._day else ()),
            *(SHIFT_READY.sample(int(is_ready), *subject) for subject, is_ready in readiness),
            *episode_samples(recent),
        ]

    def episodes(self) -> tuple[Alert, ...]:
        """Those that are open or closed in the last three weeks, or all with `archive`."""
        alerts = self._old_alerts + [alert for alert, _ in self._alerts()]
        return tuple(sorted(alerts, key=lambda alert: (alert.time, alert.id)))

    def flow(self) -> pl.DataFrame:
        """The observed and expected flow in each whole hour of today, or ever with `archive`."""
        return (
            pl.concat([*self._old_flow, self._todays_flow()])
            .unique(("time", "topic", "camp"), keep="last")
            .sort("time", "topic", "camp")
        )

    def memory(self) -> bytes:
        return pack(self._memory)

    def restore(self, memory: bytes) -> None:
        """Take over a memory. The last three weeks' reposts must then be observed, if not yet."""
        self._memory, self._day = unpack(memory), None
        self._history.turn_to(self._memory.shifts.midnight // DAY)
        self._name_only({member.account for member in self._members.by_pseudonym.values()})

    def state(self) -> Arrays:
        """The memory and the kept reposts, for a checkpoint."""
        return {"memory": np.frombuffer(self.memory(), np.uint8), **self._history.state()}

    def load_state(self, state: Arrays) -> None:
        self._history = History()
        self._history.load_state(state)
        self.restore(state["memory"].tobytes())

    @property
    def _judged(self) -> int:
        return self._memory.settled // BUCKET

    def _alerts(self) -> list[tuple[Alert, int]]:
        """Each alert in the memory, with the last time at which it was open."""
        now = self._judged
        return [
            *((e.alert, (e.closed or now) * BUCKET) for e in self._memory.episodes if e.alert),
            *((e.alert, e.closed or now * BUCKET) for e in self._memory.shifts.episodes),
        ]

    def _name_only(self, accounts: set[str]) -> None:
        """Take everyone else out of the alerts' evidence."""
        self._old_alerts = [naming_only(alert, accounts) for alert in self._old_alerts]
        for episode in self._memory.episodes:
            before = episode.alert
            episode.alert = before and naming_only(before, accounts)
            self.version += episode.alert != before

    def _labels(self, topic: str, fit: TopicFit, midnight: int) -> Labels:
        is_voice = are_voices(fit.accounts[fit.elite], topic, self._history, midnight // DAY)
        return Labels.of(fit, is_voice, self._members)

    def _open_day(self, number: int) -> Day:
        memory, false_per_week = self._memory, (1 - _SHIFT_SHARE) * self._false_per_week
        self._day = Day(number, self._history, memory.labels, memory.episodes, false_per_week)
        return self._day

    def _leave_day(self) -> None:
        if self._archive and self._day and self._day.streams:
            self._old_flow.append(self._todays_flow())

    def _todays_flow(self) -> pl.DataFrame:
        if not self._day:
            return flow_table([])
        last_hour = next_multiple(self.last_event // BUCKET, PER_HOUR)
        end = min(self._judged, self._day.midnight + PER_DAY, last_hour)
        day = self._day
        rows = list(flow_rows(day, day.midnight, end))
        # A spike raised today was counted with today's labels, also where it began yesterday.
        for each in self._memory.episodes:
            if each.alert and each.start < day.midnight < each.raised:
                hours = flow_rows(day, each.start // PER_HOUR * PER_HOUR, day.midnight)
                rows += [row for row in hours if row[1:3] == (each.topic, each.alert.camp)]
        return flow_table(rows)

    def _drop_episodes(self, closed_before: int) -> None:
        memory = self._memory
        if self._archive:
            self._old_alerts += [alert for alert, time in self._alerts() if time < closed_before]
        memory.episodes = [
            e for e in memory.episodes if not e.closed or e.closed * BUCKET >= closed_before
        ]
        memory.shifts.episodes = [
            e for e in memory.shifts.episodes if not e.closed or e.closed >= closed_before
        ]
