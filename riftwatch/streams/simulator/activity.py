"""How busy and how polarized each minute is."""

from itertools import accumulate

import numpy as np

from riftwatch.schemas.arrays import Floats, Int64s
from riftwatch.schemas.times import DAY, MINUTE
from riftwatch.streams.simulator.scenario import Scenario, Topic

MINUTES_A_DAY = 1440
_NOISE_MINUTES = 15
_WEEKDAYS = np.array([1.05, 1.1, 1.1, 1.1, 1.0, 0.78, 0.87])  # from Monday; their mean is 1
_DAYS_TO_HEAT, _DAYS_TO_COOL = 18, 7


def minutes_of(day: int) -> Int64s:
    return np.arange(day * MINUTES_A_DAY, (day + 1) * MINUTES_A_DAY)


class Activity:
    """Minutes count from the scenario's start."""

    def __init__(self, scenario: Scenario, rng: np.random.Generator) -> None:
        self._scenario = scenario
        self._noise = {topic.name: self._camp_noise(rng) for topic in scenario.topics}
        self._clock = np.arange(0, DAY + 1, MINUTE)
        self._waking = np.append(0, np.cumsum(MINUTE * _daily(minutes_of(0) / MINUTES_A_DAY)))

    def reposts(self, topic: Topic, camp: int, minutes: Int64s) -> Floats:
        """The reposts that the camp would make in each minute if it were the whole topic."""
        noise = self._noise[topic.name][camp, minutes // _NOISE_MINUTES]
        usual = self._usual(minutes / MINUTES_A_DAY - camp * self._scenario.camp_lag / 24)
        rate: Floats = topic.volume * usual * noise * self._news(topic.name, minutes)
        return rate

    def chatter(self, minutes: Int64s) -> Floats:
        usual = self._usual(minutes / MINUTES_A_DAY)
        return self._scenario.chatter * usual * self._news(None, minutes)

    def crossing(self, topic: str | None, minutes: Int64s) -> Floats:
        """The multiple of the usual crossing between a topic's camps, or else between parties."""
        days = minutes / MINUTES_A_DAY
        multiple = 1 - self._scenario.polarization_rise * self._heat(days)
        for shift in self._scenario.shifts:
            if shift.topic == topic:
                multiple[days >= shift.day] *= shift.factor
        return multiple

    def after(self, time: int, delays: Floats) -> Int64s:
        """The times after these delays, on a clock that runs slowly while people sleep."""
        waking = np.interp(time % DAY, self._clock, self._waking) + delays
        days, rest = np.divmod(waking, DAY)
        times = (time // DAY + days) * DAY + np.interp(rest, self._waking, self._clock)
        return np.asarray(times.round(), np.int64)

    def _heat(self, days: Floats) -> Floats:
        """Measure closeness to polling day: 1 at its noon, falling exponentially on both sides."""
        after = days - self._scenario.polling_day - 0.5
        return np.exp(-np.abs(after) / np.where(after < 0, _DAYS_TO_HEAT, _DAYS_TO_COOL))

    def _usual(self, days: Floats) -> Floats:
        scenario = self._scenario
        weekly = _WEEKDAYS[(np.floor(days).astype(np.int64) + scenario.start.weekday()) % 7]
        growth = 1 + (scenario.growth - 1) * self._heat(days)
        rate: Floats = scenario.reposts_per_hour / 60 * _daily(days) * weekly * growth
        return rate

    def _news(self, topic: str | None, minutes: Int64s) -> Floats:
        lift = np.ones(len(minutes))
        for burst in self._scenario.news:
            if burst.topic in (None, topic):
                hours = minutes / 60 - burst.day * 24
                fading = np.exp(-np.maximum(hours - burst.hours, 0))
                lift += (burst.factor - 1) * fading * (hours >= 0)
        return lift

    def _camp_noise(self, rng: np.random.Generator) -> Floats:
        """A multiplier with mean 1 for each camp and quarter of an hour."""
        scenario = self._scenario
        steps = scenario.days * MINUTES_A_DAY // _NOISE_MINUTES
        shared, first, second, *fast = (child.normal(size=steps) for child in rng.spawn(5))
        logarithm = (
            scenario.news_noise * _lasting(shared, hours=3)
            + scenario.camp_drift * np.stack([_lasting(own, hours=6) for own in (first, second)])
            + scenario.overdispersion * np.stack(fast)
        )
        variance = scenario.news_noise**2 + scenario.camp_drift**2 + scenario.overdispersion**2
        return np.exp(logarithm - variance / 2)


def _daily(days: Floats) -> Floats:
    """The daily rhythm, which has a mean of 1 and is least at 03:00."""
    angle = 2 * np.pi * days
    return 1 - 0.65 * np.cos(angle - 0.9) - 0.2 * np.cos(2 * angle - 1.5)


def _lasting(white: Floats, hours: float) -> Floats:
    """First-order autoregressive noise with variance 1 and this correlation time."""
    kept = np.exp(-_NOISE_MINUTES / 60 / hours)
    shocks = np.sqrt(1 - kept**2) * white
    return np.array(list(accumulate(shocks, lambda before, shock: kept * before + shock)))
