"""Keeps each measure's daily values, and opens and closes shifts in them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from math import ceil

import msgspec
import numpy as np

from riftwatch.detectors.shifts import READY_VALUES, Shift, find_shift, has_settled, values_needed
from riftwatch.schemas.alerts import Alert, Movement
from riftwatch.schemas.catalogue import polarization as metrics
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.catalogue.thin import is_thin
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.schemas.times import DAY
from riftwatch.streams.watch.shift_alert import Subject, shift_alert

WATCHED = (metrics.PARTY_MODULARITY, metrics.AEI, metrics.AEI_COMPONENT, metrics.ALIGNMENT)
_LEAST_CHANGE = 0.02
_LEAST_ALIGNMENT_CHANGE = 0.05  # a few accounts that join or leave an elite move it by less


class Series(msgspec.Struct):
    """A measure's values at unbroken midnights, up to the last."""

    metric: str
    labels: dict[str, str]
    values: list[float] = []
    days: list[float] = []  # of data behind each value
    spiked: list[bool] = []  # whether a spike, which has its own alert, led to each value

    @property
    def subject(self) -> Subject:
        topic, other, layer = (
            self.labels.get(key, "") for key in ("topic", "other_topic", "layer")
        )
        return topic, other, layer

    @property
    def is_of_one_camp(self) -> bool:
        """These components count distinct links, and so drift as the window fills."""
        return "camp" in self.labels

    @property
    def least_change(self) -> float:
        if self.metric == metrics.ALIGNMENT.name:
            return _LEAST_ALIGNMENT_CHANGE
        if self.metric != metrics.AEI_COMPONENT.name:
            return _LEAST_CHANGE
        # The bridge moves half as far as the AEI, and some components are tiny.
        return min(max(self.values[-1] / 4, _LEAST_CHANGE / 20), _LEAST_CHANGE / 2)


class ShiftEpisode(msgspec.Struct):
    subject: Subject
    headline: str  # a key of `Shifts.series`
    direction: int
    alert: Alert
    closed: int | None = None


class Shifts(msgspec.Struct):
    series: dict[str, Series] = {}
    episodes: list[ShiftEpisode] = []
    subjects: list[Subject] = []  # all that had a value at the last midnight, thin or not
    midnight: int = 0
    window: int = 0

    def readiness(self) -> dict[Subject, bool]:
        ready = {each.subject for each in self.series.values() if len(each.values) >= READY_VALUES}
        return {subject: subject in ready for subject in self.subjects}

    def new_day(
        self,
        midnight: int,
        samples: Sequence[Sample],
        changed_topics: Collection[str],
        spiking_topics: Collection[str],
        window: int,
        false_per_week: float,
    ) -> None:
        window_days = ceil(window / DAY)
        if midnight != self.midnight + DAY or window != self.window:
            self.series = {}
        self.midnight, self.window = midnight, window
        self._record(samples, changed_topics, window_days)
        moved = {*spiking_topics, ALL_TOPICS} if spiking_topics else set()
        for series in self.series.values():
            spiked = not moved.isdisjoint(series.subject[:2])
            series.spiked = [*series.spiked, spiked][-len(series.values) :]
        for episode in self.episodes:
            if episode.closed is None:
                self._follow(episode)
        by_subject: defaultdict[Subject, dict[str, Series]] = defaultdict(dict)
        for key, series in self.series.items():
            by_subject[series.subject][key] = series
        for subject, measures in sorted(by_subject.items()):
            earlier = [episode for episode in self.episodes if episode.subject == subject]
            last = earlier[-1] if earlier else None
            false_per_day = false_per_week / 7 / len(measures)
            if not last or last.closed is not None:
                since = int(last.alert.peak.timestamp()) if last else 0
                self._look(subject, measures, since, window_days, false_per_day)
            elif all("camp" in movement.labels for movement in last.alert.movements):
                # A shift inside one camp must not hide a later one between the camps.
                between = {key: each for key, each in measures.items() if not each.is_of_one_camp}
                if self._look(subject, between, 0, window_days, false_per_day):
                    self._close(last)

    def _record(
        self, samples: Sequence[Sample], changed_topics: Collection[str], window_days: int
    ) -> None:
        """A measure that is missing or thin, or whose camps were replaced, starts again."""
        values = {(sample.metric, sample.label_values): sample.value for sample in samples}
        days = max(values.get((metrics.WINDOW_COVERAGE, ()), 1.0) * window_days, 1.0)
        kept, subjects = {}, set()
        for sample in samples:
            if sample.metric in WATCHED:
                key = msgspec.json.encode([sample.metric.name, *sample.label_values]).decode()
                series = self.series.get(key)
                if not series or any(topic in changed_topics for topic in series.subject[:2]):
                    series = Series(sample.metric.name, sample.labels)
                subjects.add(series.subject)
                if not is_thin(sample.metric, sample.label_values, lambda *key: values.get(key)):
                    series.values = [*series.values, float(sample.value)][
                        -values_needed(window_days) :
                    ]
                    series.days = [*series.days, float(days)][-len(series.values) :]
                    kept[key] = series
        self.series, self.subjects = kept, sorted(subjects)

    def _look(
        self,
        subject: Subject,
        measures: dict[str, Series],
        since: int,
        window_days: int,
        false_per_day: float,
    ) -> bool:
        """Whether it has opened an episode."""
        found: dict[str, Shift] = {}
        for key, series in measures.items():
            if len(series.values) >= READY_VALUES:
                shift = find_shift(
                    np.array(series.values),
                    np.array(series.days),
                    window_days,
                    series.least_change,
                    false_per_day,
                    excused=np.array(series.spiked),
                    drifts=series.is_of_one_camp,
                )
                if shift and self.midnight - shift.days * DAY >= since:
                    found[key] = shift
        if not found:
            return False
        # The AEI sums up its components, so it leads if it has moved.
        keys = sorted(
            found, key=lambda key: (measures[key].metric != "aei", -found[key].strength, key)
        )
        shift = found[keys[0]]
        movements = tuple(
            Movement(
                metric=series.metric,
                labels=series.labels,
                before=series.values[-1 - shift.days],
                after=series.values[-1],
            )
            for series in map(measures.__getitem__, keys)
            if len(series.values) > shift.days
        )
        started = self.midnight - shift.days * DAY
        alert = shift_alert(subject, self.midnight, started, self.midnight, movements)
        self.episodes.append(ShiftEpisode(subject, keys[0], shift.direction, alert))
        return True

    def _follow(self, episode: ShiftEpisode) -> None:
        alert, series = episode.alert, self.series.get(episode.headline)
        if series and len(series.values) > 1:
            raised, started = int(alert.time.timestamp()), int(alert.started.timestamp())
            if episode.direction * (series.values[-1] - alert.observed) > 0:
                movements = tuple(map(self._moved_on, alert.movements))
                episode.alert = shift_alert(
                    episode.subject, raised, started, self.midnight, movements
                )
            values = np.array(series.values[-1 - (self.midnight - started) // DAY :])
            if not has_settled(values, episode.direction, series.least_change):
                return
        self._close(episode)

    def _close(self, episode: ShiftEpisode) -> None:
        episode.closed = self.midnight
        episode.alert = msgspec.structs.replace(episode.alert, ended=episode.alert.peak)

    def _moved_on(self, movement: Movement) -> Movement:
        for series in self.series.values():
            if (series.metric, series.labels) == (movement.metric, movement.labels):
                return msgspec.structs.replace(movement, after=series.values[-1])
        return movement
