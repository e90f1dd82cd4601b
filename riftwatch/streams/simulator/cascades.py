"""Innocent bursts: posts that go viral, and threads that an author's followers repost.

The delays of a post's reposts are log-normal. The spread of their two parameters was fitted to 337
popular posts on Weibo (Song et al. 2018, thunlp/Chinese_Rumor_Dataset).
"""

from collections.abc import Iterator

import numpy as np

from riftwatch.schemas.arrays import Int64s, Records
from riftwatch.streams.simulator.activity import Activity, minutes_of
from riftwatch.streams.simulator.population import ELITE, MASS, Division, Population, first_distinct
from riftwatch.streams.simulator.rows import arrivals
from riftwatch.streams.simulator.scenario import Scenario

_LOG_MEDIAN_DELAY = (9.5, 1.4)  # of seconds: the mean and the standard deviation over posts
_LOG_DELAY_DEVIATION = (1.6, 2.6)  # within a post: the least and the most
_LEAST_VIRAL, _VIRAL_TAIL = 10, 1.1  # Sizes are Pareto, up to a third of the camp.
_NEWCOMER_SHARE = (2, 12)  # A beta distribution over posts, with a mean of one in seven.
_THREAD_POSTS = (3, 8)  # the least and the most
_THREAD_READERS = 30  # on average
_THREAD_UPTAKE = 0.7  # the chance that a reader reposts each post
_READING_SECONDS = 20  # on average, for each post
_POSTS_A_DAY = 10**7  # Each day has this many post numbers of its own.


class Cascades:
    def __init__(self, scenario: Scenario, population: Population, activity: Activity) -> None:
        self._scenario = scenario
        self._population = population
        self._activity = activity

    def viral(self, rng: np.random.Generator, day: int) -> Iterator[Records]:
        """All reposts of the viral posts that are written on this day."""
        population, posts, newcomers = self._population, 0, 0
        for topic, camps, camp in self._camps() if self._scenario.viral_share else ():
            most = max(camps.shares[camp] * self._scenario.accounts / 3, _LEAST_VIRAL)
            beyond = (_LEAST_VIRAL / most) ** (_VIRAL_TAIL - 1)
            mean_size = _LEAST_VIRAL * (_VIRAL_TAIL - beyond) / (_VIRAL_TAIL - 1)
            for post in self._posts(rng, day, topic, camp, self._scenario.viral_share / mean_size):
                size = round(min(_LEAST_VIRAL * (1 + rng.pareto(_VIRAL_TAIL)), most))
                followers = population.followers(rng, post["target"], camps, camp, size)
                others = camps.sources.draw(rng, np.full(3 * size, 2 * camp + MASS))
                loyal = followers[: rng.binomial(size, self._scenario.loyalty)]
                seats = first_distinct(np.concatenate([loyal, others]), size)
                rows = self._reposts(rng, post, population.accounts(seats, day))
                is_new = rng.random(len(rows)) < rng.beta(*_NEWCOMER_SHARE)
                rows["source"][is_new] = population.newcomers(seats[is_new], day, newcomers)
                newcomers += int(is_new.sum())
                rows["post"] = (2 * day + 1) * _POSTS_A_DAY + posts
                posts += 1
                yield rows

    def threads(self, rng: np.random.Generator, day: int) -> Iterator[Records]:
        """All reposts of the threads that are written on this day. Readers take them in order."""
        population, posts = self._population, 0
        mean_size = _THREAD_READERS * sum(_THREAD_POSTS) / 2 * _THREAD_UPTAKE
        for topic, camps, camp in self._camps() if self._scenario.thread_share else ():
            for post in self._posts(rng, day, topic, camp, self._scenario.thread_share / mean_size):
                length = int(rng.integers(*_THREAD_POSTS, endpoint=True))
                size = rng.geometric(1 / _THREAD_READERS)
                seats = population.followers(rng, post["target"], camps, camp, size)
                readers = self._reposts(rng, post, population.accounts(seats, day))
                rows = np.repeat(readers[:, None], length, axis=1)
                reading = rng.exponential(_READING_SECONDS, rows.shape).cumsum(axis=1)
                rows["time"] += reading.astype(np.int64)
                rows["post"] = (2 * day + 2) * _POSTS_A_DAY + posts + np.arange(length)
                posts += length
                yield rows[rng.random(rows.shape) < _THREAD_UPTAKE]

    def _camps(self) -> Iterator[tuple[int, Division, int]]:
        for topic, camps in enumerate(self._population.camps.values()):
            for camp in range(len(camps.shares)):
                yield topic, camps, camp

    def _posts(
        self, rng: np.random.Generator, day: int, topic: int, camp: int, per_repost: float
    ) -> Records:
        """When the camp's elite writes, at so many posts for each of its ordinary reposts."""
        about, minutes = self._scenario.topics[topic], minutes_of(day)
        camps = self._population.camps[about.name]
        rate = per_repost * camps.shares[camp] * self._activity.reposts(about, camp, minutes)
        posts = arrivals(rng, minutes, rate, topic)
        posts["target"] = camps.targets.draw(rng, np.full(len(posts), 2 * camp + ELITE))
        return posts

    def _reposts(self, rng: np.random.Generator, post: np.void, sources: Int64s) -> Records:
        rows = np.full(len(sources), post)
        shape = rng.normal(*_LOG_MEDIAN_DELAY), rng.uniform(*_LOG_DELAY_DEVIATION)
        rows["time"] = self._activity.after(post["time"], rng.lognormal(*shape, len(rows)))
        rows["source"] = sources
        return rows
