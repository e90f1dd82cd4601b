"""Each topic's camps and blocs over time.

Midnight fits form one chain, each started from the one before, so that what alerts rest on
depends on the events alone. Fits in between start from that chain, and only serve the gauges.
"""

import ctypes
import platform
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from os import cpu_count
from threading import Lock
from typing import TypeVar

from riftwatch.detectors.camps.fit import TopicFit, fit_topic, named_like, with_blocs, without
from riftwatch.detectors.graph import Graph
from riftwatch.engine.samples import fit_samples, whole_topics
from riftwatch.engine.window import TopicLinks, is_apart
from riftwatch.schemas.arrays import UInt64s
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.catalogue.polarization import CAMPS_CHANGED
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.times import DAY, seconds

Fits = dict[str, TopicFit]
Result = TypeVar("Result")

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

    With `use_up`, the fit of `all` may overwrite `links`, whose pairs must all belong to it.
    """

    def fit(topic: str, graph: Graph | None = None) -> TopicFit:
        graph, earlier = graph or links.graph(topic), previous.get(topic)
        camps = fit_topic(
            graph,
            earlier,
            time,
            seed=settings.seed,
            min_camp_share=settings.camps.min_share,
            patience=seconds(settings.camps.patience),
        )
        return camps if is_apart(topic) else with_blocs(camps, graph, earlier, settings.seed)

    topics = list(links.spans) + [
        topic
        for topic, old in whole_topics(previous).items()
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

    revision: int
    time: int
    fits: Fits
    samples: tuple[Sample, ...]


@dataclass(eq=False)
class TopicFits:
    daily: Fits = field(default_factory=dict)  # the last midnight's
    # The refits whose camps users have seen, but the midnight chain has not yet named.
    provisional: Fits = field(default_factory=dict)
    changed_at: dict[str, int] = field(default_factory=dict)  # when camps were last replaced

    def __post_init__(self) -> None:
        self.latest = self.daily | self.provisional
        self.revision = 0  # This goes up whenever the fields have something new to store.
        self._samples = tuple(fit_samples(self.latest))
        self._changed_in_drafts: dict[str, int] = {}
        self._fitting = Lock()  # A midnight waits for a refit, or the two would add their memory.

    def start_midnight(
        self, copy_links: Callable[[], TopicLinks], midnight: int, settings: Settings
    ) -> Future[Fits]:
        """Copy the links and fit them in another thread. The result is for `accept_midnight`."""
        with self._fitting:
            links, previous = copy_links(), self.daily
        fitted = Future[Fits]()

        def job() -> Fits:
            with self._fitting:
                return fit_topics(links, previous, midnight, settings, use_up=True)

        if len(links.pairs) < _WORTH_THREADS:
            fitted.set_result(job())
        else:
            fitted = in_own_thread(job, "fitting")
        return fitted

    def accept_midnight(self, fits: Fits, midnight: int) -> None:
        for topic in fits.keys() & self.provisional.keys():
            fits[topic] = named_like(fits[topic], self.provisional[topic])
        self.daily = fits
        self._show(fits, midnight, tuple(fit_samples(fits)))
        self.revision += 1

    def refit_job(self, links: TopicLinks, time: int, settings: Settings) -> Callable[[], Refit]:
        previous, revision = self.latest, self.revision

        def job() -> Refit:
            with self._fitting:
                if revision != self.revision:  # `accept` will drop a refit this stale.
                    return Refit(revision, time, {}, ())
                fits = fit_topics(links, previous, time, settings, use_up=True)
            return Refit(revision, time, fits, tuple(fit_samples(fits)))

        return job

    def accept(self, refit: Refit, *, draft: bool = False) -> None:
        """Show a refit, unless a midnight or an erasure has overtaken it.

        A `draft` leaves no trace in the midnight chain, not even the names of new camps.
        """
        if refit.revision != self.revision:
            return
        if draft:
            self.latest, self._samples = refit.fits, refit.samples
            changed = (topic for topic, fit in refit.fits.items() if fit.camps_changed)
            self._changed_in_drafts |= dict.fromkeys(changed, refit.time)
        else:
            named_before = self.provisional.keys()
            self._show(refit.fits, refit.time, refit.samples)
            self.revision += bool(self.provisional.keys() - named_before)

    def show_as(self, other: "TopicFits") -> None:
        """Show another's fits as a draft."""
        self.latest, self._samples = other.latest, other._samples
        self._changed_in_drafts = dict(other.changed_at)

    def samples(self, since: int) -> list[Sample]:
        """Camps count as changed if they were replaced after `since`."""
        changed_at = self.changed_at | self._changed_in_drafts
        changes = [
            CAMPS_CHANGED.sample(int(changed_at.get(topic, since) > since), topic)
            for topic, fit in whole_topics(self.latest).items()
            if fit.camps == 2
        ]
        return [*self._samples, *changes]

    def forget(self, accounts: UInt64s) -> None:
        self.daily, self.latest = without(self.daily, accounts), without(self.latest, accounts)
        self.provisional = {t: fit for t, fit in self.latest.items() if t in self.provisional}
        self.revision += 1

    def _show(self, fits: Fits, time: int, samples: tuple[Sample, ...]) -> None:
        self._samples, self._changed_in_drafts = samples, {}
        self.changed_at = {topic: at for topic, at in self.changed_at.items() if topic in fits}
        self.changed_at |= {topic: time for topic, fit in fits.items() if fit.camps_changed}
        self.latest = fits
        self.provisional = {
            topic: fit
            for topic, fit in fits.items()
            if fit.camps == 2
            and (
                topic not in self.daily
                or self.daily[topic].camps < 2
                or self.changed_at.get(topic, 0) > (self.daily[topic].published_at or 0)
            )
        }


def in_own_thread(job: Callable[[], Result], name: str) -> Future[Result]:
    thread = ThreadPoolExecutor(1, name)
    started = thread.submit(job)
    thread.shutdown(wait=False)
    return started


def trim_heap() -> None:
    """Give freed memory back to the system. glibc would keep it for the thread that freed it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
