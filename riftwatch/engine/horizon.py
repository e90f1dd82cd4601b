"""Holds back a live feed's stray events, so that they cannot move its clock."""

from dataclasses import dataclass, field

import numpy as np

from riftwatch.engine.strays import enough_to_resume, far_days, main_days, split_at_gaps
from riftwatch.schemas.batch import Batch
from riftwatch.schemas.log import NO_EVENTS, as_entry, merged, trimmed
from riftwatch.schemas.times import DAY, next_multiple

_KEPT_DAYS = 60
_DOUBTFUL_BELOW = 100  # events


@dataclass(eq=False)
class Horizon:
    """Events pass if they go on from the days before, or once enough of them have gathered."""

    window: int
    days: dict[int, int] = field(default_factory=dict)  # the events that have passed, by day
    newest: int = 0  # of those
    strays: Batch = field(default_factory=lambda: NO_EVENTS)
    # So few events had passed when the last day was reached that they may all be strays.
    is_doubtful: bool = True

    @property
    def time(self) -> int:
        """Every stray is from this time on."""
        return next_multiple(self.newest, DAY) if self.days else 2**32

    def admit(self, batch: Batch, *, is_idle: bool) -> Batch:
        """The events that pass, with any that were held until now.

        A few events that are only days ahead wait until the input is idle. By then the days
        between have had their chance to come, and a replay would keep them too.
        """
        if len(self.strays):
            batch = merged([as_entry(self.strays), as_entry(batch)])
        if not len(batch):
            return batch
        days = batch.rows["time"] // DAY
        last = self._last_day(batch, far_days(self.window) if is_idle else 2)
        self.strays = trimmed(batch.select(days > last)) if days.max() > last else NO_EVENTS
        passed = batch.select(days <= last) if len(self.strays) else batch
        if last > self.newest // DAY:
            self.is_doubtful = sum(self.days.values()) < _DOUBTFUL_BELOW
        for day, count in _by_day(passed).items():
            self.days[day] = self.days.get(day, 0) + count
        self.days = dict(sorted(self.days.items())[-_KEPT_DAYS:])
        self.newest = max(self.newest, int(passed.rows["time"].max(initial=0)))
        return passed

    def corrected(self) -> "Horizon | None":
        """One to read the log again with, if strays came so early that they were let through."""
        if not self.is_doubtful or not self.days:
            return None
        _, last = main_days(self.days, self.window)
        if last == max(self.days):
            return None
        days = {day: count for day, count in self.days.items() if day <= last}
        return Horizon(self.window, days, last * DAY, is_doubtful=False)

    def _last_day(self, batch: Batch, far: int) -> int:
        arrived = _by_day(batch)
        last = max(self.days, default=min(arrived))
        known = {day: self.days.get(day, 0) + arrived.get(day, 0) for day in {*self.days, *arrived}}
        for part in split_at_gaps([last, *(day for day in arrived if day > last)], far):
            so_far = {day: count for day, count in known.items() if day <= last}
            enough = 0 if part[0] == last else enough_to_resume(so_far, part[0] - last)
            if sum(known[day] for day in part) >= enough and _distinct(batch, part, enough):
                last = part[-1]
        return last


def _by_day(batch: Batch) -> dict[int, int]:
    days, counts = np.unique(batch.rows["time"] // DAY, return_counts=True)
    return dict(zip(days.tolist(), counts.tolist(), strict=True))


def _distinct(batch: Batch, days: list[int], least: float) -> bool:
    """Whether these days have so many different events. Strays that are sent twice are no more."""
    if not least:
        return True
    rows = batch.rows[np.isin(batch.rows["time"] // DAY, days)]
    return len(np.unique(rows[["time", "source", "target", "id"]])) >= least
