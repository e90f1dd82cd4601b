"""Files or frames through the Monitor, in event time."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from os import PathLike
from pathlib import Path
from time import time as wall_clock

from msgspec.structs import replace

from riftwatch.engine.analyses import NO_TEXTS
from riftwatch.engine.pseudonyms import LOCAL_KEY
from riftwatch.schemas.batch import Batch
from riftwatch.schemas.log import NO_EVENTS
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.run import Run, roster_findings
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.snapshot import Snapshot
from riftwatch.schemas.times import DAY, next_multiple, seconds
from riftwatch.streams.frames import FrameMonitor
from riftwatch.streams.provenance import digesting, provenance
from riftwatch.streams.replay.recording import ProgressCallback, Recording
from riftwatch.streams.sources import Source, as_roster


class Replay:
    """Iterate over it, once, for a snapshot at each step. Rows may come in any order.

    `events` and `roster` are files, or polars or pandas frames. The events are read at once.
    """

    def __init__(
        self,
        *events: Source,
        roster: "Roster | Source | None" = None,
        settings: Settings | None = None,
        key: bytes = LOCAL_KEY,
        on_progress: ProgressCallback = lambda share: None,
    ) -> None:
        settings = settings or Settings()
        if isinstance(roster, str | PathLike):
            settings = replace(settings, roster=Path(roster))
        elif roster is not None:
            settings = replace(settings, roster=None)
        roster = as_roster(roster, settings)
        with digesting(Path(it) for it in events if isinstance(it, str | PathLike)) as digests:
            self._recording = Recording(events, settings, roster, key, on_progress)
            settings = replace(settings, election=self._recording.election)
            files = (*self._recording.paths, *self._recording.gap_files, settings.roster)
            # This comes first, since the stop words are about to gain private accounts' names.
            self._provenance = provenance(settings, filter(None, files), key, digests)
        names = self._recording.words_naming_citizens(self._recording.files)
        stop_words = (*settings.analyses.stop_words, *names)
        analyses = replace(settings.analyses, stop_words=stop_words)
        settings = replace(settings, analyses=analyses)
        self.monitor = FrameMonitor(settings, roster, key=key, archive=True)
        self.refused = self._recording.refused  # file, unit, place and reason of each unused row
        self._days = deque(self._recording.events_by_day)
        self._first = int(self._recording.day(self._days[0]).rows["time"][0])
        self._last = int(self._recording.day(self._days[-1]).rows["time"][-1])
        self.monitor.end_input(self._last)
        # A gap that ends in the future comes from a wrong clock, and would hide all the rest.
        gaps = [gap for gap in self._recording.gaps if self._first < gap.end <= wall_clock()]
        self.monitor.set_recording(gaps, self._next_day)
        self._step = step = seconds(settings.step)
        steps = range(next_multiple(self._first, min(step, DAY)), self._last + step + 1, step)
        # A long last step would end in days without events, and the last window would lose others.
        self.times = [*steps[:-1], min(steps[-1], next_multiple(self._last, DAY))]

    def __iter__(self) -> Iterator[Snapshot]:
        """A midnight is fitted while the next day is added, so `monitor` may be a day ahead."""
        coming: deque[Future[Snapshot]] = deque()
        for time in self.times:
            self._add_days_before(time)
            is_slow = self._are_slow_measures_due(time)
            if time % DAY == 0 and time < self.times[-1] and not is_slow:
                coming.append(self.monitor.measure_soon(time))
            else:
                start = time - seconds(self.monitor.settings.window)
                texts = self._recording.texts.between(start, time) if is_slow else NO_TEXTS
                coming.append(Future())
                coming[-1].set_result(self.monitor.measure(time, slow=is_slow, texts=texts))
            while coming and coming[0].done():
                yield coming.popleft().result()

    def _add_days_before(self, time: int) -> None:
        while self._days and self._days[0] * DAY < time:
            day = self._days.popleft()
            self.monitor.add(self._recording.day(day))
            if (day + 1) * DAY < time:
                self.monitor.advance((day + 1) * DAY, wait=False)

    def _next_day(self) -> Batch:
        return self._recording.day(self._days[0]) if self._days else NO_EVENTS

    def _are_slow_measures_due(self, time: int) -> bool:
        """At the last step, and counting back from it, at the first step of each period."""
        analyses, left = self.monitor.settings.analyses, self.times[-1] - time
        if not analyses.enabled or not analyses.replay_every:
            return analyses.enabled and left == 0
        return left % seconds(analyses.replay_every) < self._step

    def run(self) -> Run:
        """What has been read and dropped so far."""
        roster, absent = self.monitor.roster, self._recording.absent
        return Run.under(
            self.monitor.settings,
            command="replay",
            rows=sum(self._recording.events_by_day.values()),
            first_event=self._first,
            last_event=self._last,
            refused=len(self.refused),
            dropped=dict(self.monitor.dropped),
            unmatched=self.monitor.unmatched(absent.members),
            silences=self.monitor.silences(),
            **roster_findings(roster, absent),
            **self._provenance,
        )
