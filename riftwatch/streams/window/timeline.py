"""Events by time, so that taking the earliest costs only what is taken."""

import heapq
from bisect import bisect_left
from itertools import count

import numpy as np

from riftwatch.schemas.arrays import Arrays, Int32s
from riftwatch.streams.window.ledger import Ledger

# Arrivals are gathered into runs of at least this size, lest a thin stream make millions.
_SHORTEST_RUN = 2048
_NONE = np.empty(0, np.int32)


class Timeline:
    """A heap of runs of the ledger's slots, each run in time order."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._runs: list[tuple[int, int, Int32s]] = []
        self._tiebreak = count()
        self._newest: Int32s = _NONE

    def earliest(self) -> int | None:
        firsts: list[int] = self._ledger.rows["time"][self._newest[:1]].tolist()
        return min(firsts + [first for first, _, _ in self._runs[:1]], default=None)

    def add(self, slots: Int32s) -> None:
        if not len(slots):
            return
        run = np.concatenate([self._newest, slots])
        self._newest = run[np.argsort(self._ledger.rows["time"][run], kind="stable")]
        if len(run) >= _SHORTEST_RUN:
            self._push(self._newest)
            self._newest = _NONE

    def take_before(self, time: int) -> Int32s:
        early, self._newest = self._split(self._newest, time)
        taken = [early]
        while self._runs and self._runs[0][0] < time:
            early, rest = self._split(heapq.heappop(self._runs)[2], time)
            taken.append(early)
            self._push(rest)
        return np.concatenate(taken)

    def state(self) -> Arrays:
        runs = [run for _, _, run in self._runs] + [self._newest]
        return {"slots": np.concatenate(runs), "ends": np.cumsum([len(run) for run in runs])}

    def load_state(self, state: Arrays) -> None:
        self._runs, self._newest = [], _NONE
        for run in np.split(state["slots"], state["ends"][:-1]):
            self.add(run)

    def _push(self, run: Int32s) -> None:
        if len(run):
            first = int(self._ledger.rows["time"][run[0]])
            heapq.heappush(self._runs, (first, next(self._tiebreak), run))

    def _split(self, run: Int32s, time: int) -> tuple[Int32s, Int32s]:
        cut = bisect_left(run, time, key=self._ledger.rows["time"].item)
        return run[:cut], run[cut:]
