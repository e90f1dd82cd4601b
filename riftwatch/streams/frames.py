"""The Monitor as the Python API offers it: it also takes raw frames, and reads rosters."""

import time

import polars as pl

from riftwatch.engine.monitor import Monitor
from riftwatch.engine.pseudonyms import LOCAL_KEY
from riftwatch.schemas.events import PLACE
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.streams.intake import OTHER_ELECTION, Intake
from riftwatch.streams.sources import Frame, Source, as_roster


class FrameMonitor(Monitor):
    """One election's sliding window and its measures. Use it from one thread at a time.

    >>> monitor = FrameMonitor()
    >>> row = {"time": "2024-05-01T12:00Z", "source": "ann", "target": "bo", "layer": "like"}
    >>> refused = monitor.add_frame(pl.DataFrame([row]))
    >>> monitor.measure("2024-05-02").value("window_events", layer="like")
    1
    """

    def __init__(
        self,
        settings: Settings | None = None,
        roster: "Roster | Source | None" = None,
        *,
        key: bytes = LOCAL_KEY,
        archive: bool = False,
    ) -> None:
        settings = settings or Settings()
        super().__init__(settings, as_roster(roster, settings), key=key, archive=archive)

    def set_roster(self, roster: "Roster | Source | None") -> None:
        super().set_roster(as_roster(roster, self.settings))
        self._intake = Intake(self.settings, self._key, self.roster)

    def add_frame(self, frame: Frame) -> pl.DataFrame:
        """Take raw events. Gives the `place` (row, from 0) and `reason` of those refused."""
        prepared = self._intake.prepare(self._intake.cleaner.numbered(frame), int(time.time()))
        refused = [prepared.refused]
        for election, batch in prepared.batches.items():
            if election == self.settings.election:
                self.add(batch)
            else:
                places = pl.DataFrame({PLACE: batch.rows[PLACE]})
                refused.append(places.with_columns(reason=pl.lit(OTHER_ELECTION)))
        return pl.concat(refused).sort(PLACE)
