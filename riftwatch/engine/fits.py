"""Each topic's camps over time.

Midnight fits form one chain, each started from the one before, so that what alerts rest on
depends on the events alone. Fits in between start from that chain, and only serve the gauges.
"""

import ctypes
import platform
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import cpu_count
from threading import Lock

import numpy as np

from riftwatch.detectors.camps.fit import TopicFit, fit_topic, named_like, without
from riftwatch.detectors.fit_arrays import fits_as_arrays, fits_from_arrays
from riftwatch.detectors.graph import Graph
from riftwatch.engine.samples import fit_samples
from riftwatch.engine.window import TopicLinks
from riftwatch.schemas.arrays import Arrays, UInt64s, nest, unnest
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.catalogue.polarization import CAMPS_CHANGED
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.times import DAY, seconds

Fits = dict[str, TopicFit]

# How long a topic without links keeps its camps' names.
_REMEMBERED = 60 * DAY
# Below this many links, threads cost more than they save.
_WORTH_THREADS = 10_000
# Each thread holds a graph and its search, so memory would follow the number of cores.
_MOST_THREADS, _THREADS_WHEN_LARGE = 4, 2
# From this many links on, a window's `all` is fitted last and alone, in the memory of the links.
_TOO_LARGE_TO_COPY = 5_000_000


def fit_topics(
    links: TopicLinks, previous: Fits, time: int, settings: Settings, *, use_up: bool = False
) -> Fits:
    """Fit every topic that has links, and every one whose camps are still remembered.

    With `use_up`, `links` are a window's and serve nothing else.
    """

    def fit(topic: str, graph: Graph | None = None) -> TopicFit:
        return fit_topic(
            graph or links.graph(topic),
            previous.get(topic),
            time,
            seed=settings.seed,
            min_camp_share=settings.camps.min_share,
            patience=seconds(settings.camps.patience),
        )

    topics = list(links.spans) + [
        topic
        for topic, old in previous.items()
        if topic not in links.spans and old.published_at and time - old.published_at < _REMEMBERED
    ]
    if len(links.pairs) < _WORTH_THREADS:
        return {topic: fit(topic) for topic in topics}
    if not use_up or len(links.pairs) < _TOO_LARGE_TO_COPY:
        return _in_threads(fit, topics, _MOST_THREADS)
    trim_heap()
    fits = _in_threads(fit, [topic for topic in topics if topic != ALL_TOPICS], _THREADS_WHEN_LARGE)
    trim_heap()
    fits = {ALL_TOPICS: fit(ALL_TOPICS, links.into_graph())} | fits
    trim_heap()
    return fits


def _in_threads(fit: Callable[[str], TopicFit], topics: list[str], most: int) -> Fits:
    with ThreadPoolExecutor(min(cpu_count() or 1, most)) as pool:
        return dict(zip(topics, pool.map(fit, topics), strict=True))


@dataclass(frozen=True)
class Refit:
    """Fits made between midnights, perhaps in another thread."""

    generation: int
    time: int
    fits: Fits
    samples: tuple[Sample, ...]


class TopicFits:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.daily: Fits = {}
        self.latest: Fits = {}
        self.version = 0  # goes up whenever `state` has something new that must be stored
        self._changed_at: dict[str, int] = {}
        self._samples: tuple[Sample, ...] = ()
        self._fitting = Lock()  # A midnight waits for a refit, or the two would add their memory.

    def fit_midnight(self, copy_links: Callable[[], TopicLinks], midnight: int) -> None:
        with self._fitting:
            fits = fit_topics(copy_links(), self.daily, midnight, self._settings, use_up=True)
        for topic in fits.keys() & self._provisional():
            fits[topic] = named_like(fits[topic], self.latest[topic])
        self.daily = fits
        self._show(fits, midnight, tuple(fit_samples(fits)))
        self.version += 1

    def refit_job(self, links: TopicLinks, time: int) -> Callable[[], Refit]:
        previous, generation = self.latest, self.version

        def job() -> Refit:
            with self._fitting:
                if generation != self.version:  # overtaken already, so `accept` will drop it
                    return Refit(generation, time, {}, ())
                fits = fit_topics(links, previous, time, self._settings, use_up=True)
            return Refit(generation, time, fits, tuple(fit_samples(fits)))

        return job

    def accept(self, refit: Refit) -> None:
        """Show a refit, unless a midnight or an erasure has overtaken it."""
        if refit.generation == self.version:
            named_before = self._provisional()
            self._show(refit.fits, refit.time, refit.samples)
            self.version += bool(self._provisional() - named_before)

    def samples(self, time: int) -> list[Sample]:
        since = time - seconds(self._settings.step)
        changes = [
            CAMPS_CHANGED.sample(int(self._changed_at.get(topic, since) > since), topic)
            for topic, fit in sorted(self.latest.items())
            if fit.camps == 2
        ]
        return [*self._samples, *changes]

    def forget(self, accounts: UInt64s) -> None:
        self.daily, self.latest = without(self.daily, accounts), without(self.latest, accounts)
        self.version += 1

    def state(self) -> Arrays:
        provisional = {topic: self.latest[topic] for topic in self._provisional()}
        return {
            "changed_topics": np.array(list(self._changed_at), str),
            "changed_at": np.array(list(self._changed_at.values()), np.int64),
            **nest("daily", fits_as_arrays(self.daily)),
            **nest("provisional", fits_as_arrays(provisional)),
        }

    def load_state(self, state: Arrays) -> None:
        changes = zip(state["changed_topics"].tolist(), state["changed_at"].tolist(), strict=True)
        self._changed_at = dict(changes)
        self.daily = fits_from_arrays(unnest("daily", state))
        self.latest = self.daily | fits_from_arrays(unnest("provisional", state))
        self._samples = tuple(fit_samples(self.latest))
        self.version += 1

    def _show(self, fits: Fits, time: int, samples: tuple[Sample, ...]) -> None:
        self.latest, self._samples = fits, samples
        self._changed_at = {topic: at for topic, at in self._changed_at.items() if topic in fits}
        self._changed_at |= {topic: time for topic, fit in fits.items() if fit.camps_changed}

    def _provisional(self) -> set[str]:
        """Topics whose camps users have seen, but the midnight chain has not yet named."""
        return {
            topic
            for topic, fit in self.latest.items()
            if fit.camps == 2
            and (
                topic not in self.daily
                or self.daily[topic].camps < 2
                or self._changed_at.get(topic, 0) > (self.daily[topic].published_at or 0)
            )
        }


def trim_heap() -> None:
    """glibc keeps what each thread has freed for that thread alone: much, after a large fit."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
