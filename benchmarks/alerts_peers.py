"""Other spike detectors on the same elections, with every advantage that we could give them.

They get the flow by the true labels. Their variant and threshold are picked on the very campaigns
that judge them. A topic's flags within three hours are one alert; none near a campaign is false.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import polars as pl

from benchmarks.alerts_trials import GRACE, Figures, Marks, Trial, total
from riftwatch.schemas.times import DAY, HOUR, MINUTE
from riftwatch.streams.simulator import Election

Stream = tuple[str, str]
Flags = dict[Stream, np.ndarray]  # the times at which each camp is flagged
_WARM_UP = 7 * DAY
_ONE_ALERT = 3 * HOUR


@dataclass(frozen=True, eq=False)
class Case:
    """What the peers need of one election."""

    election: Election
    trial: Trial
    half_hours: dict[Stream, np.ndarray]

    @classmethod
    def of(cls, election: Election, trial: Trial) -> "Case":
        elite = election.truth.filter(tier="elite")
        flow = (
            pl.concat(day.select("time", "source", "target", "topic") for day in election.days())
            .join(elite, left_on=["topic", "target"], right_on=["topic", "account"])
            .join(elite, left_on=["topic", "source"], right_on=["topic", "account"], how="anti")
            .select("topic", "camp", half=(pl.col("time").dt.epoch("s") - election.start) // 1800)
        )
        length = election.scenario.days * 48
        groups = flow.group_by("topic", "camp")
        return cls(
            election, trial, {k: np.bincount(v["half"], minlength=length) for k, v in groups}
        )

    def series(self, form: str, width: int) -> Iterator[tuple[Stream, np.ndarray, np.ndarray]]:
        """Each camp's values in buckets of `width` seconds, and the times at which those end."""
        counts = {k: v.reshape(-1, width // 1800).sum(axis=1) for k, v in self.half_hours.items()}
        for (topic, camp), own in counts.items():
            other = counts[topic, "B" if camp == "A" else "A"]
            values = {
                "count": own.astype(float),
                "log count": np.log(own + 1),
                "log ratio": np.log((own + 1) / (other + 1)),
            }[form]
            yield (topic, camp), values, self.election.start + width * np.arange(1, len(own) + 1)

    def mark(self, flags: Flags, grace: int = GRACE) -> Marks:
        delays, false_alerts = [], 0
        campaigns = self.election.campaigns
        for campaign in campaigns:
            after = flags[campaign.topic, campaign.camp] - campaign.start
            after = after[(after > 0) & (after <= campaign.end + grace - campaign.start)]
            delays.append((campaign, after[0] / MINUTE if len(after) else None))
        for topic in {topic for topic, _ in flags}:
            times = np.sort(np.concatenate([flags[topic, camp] for camp in "AB"]))
            times = times[times > self.election.start + _WARM_UP]
            for each in campaigns:
                if each.topic == topic:
                    times = times[(times <= each.start) | (times > each.end + grace + _ONE_ALERT)]
            false_alerts += int((np.diff(times, prepend=0) > _ONE_ALERT).sum())
        return Marks(delays, false_alerts, self.trial.weeks())


def deseasonalised(values: np.ndarray, period: int) -> np.ndarray:
    """Less the median of the same time on the seven days before."""
    days = values.reshape(-1, period)
    usual = [np.median(days[max(day - 7, 0) : max(day, 1)], axis=0) for day in range(len(days))]
    return (days - usual).ravel()


@cache
def _esd_scores(case: Case, form: str) -> dict[Stream, tuple[np.ndarray, np.ndarray]]:
    from pysad.models import SeasonalHybridESD

    found = {}
    for stream, values, times in case.series(form, HOUR):
        model = SeasonalHybridESD(period=24, window_size=169, max_anomalies=0.1, alpha=0.99)
        # A score takes milliseconds, so only the highest fifth of the hours get one.
        lift = deseasonalised(values, 24)
        scores, is_high = np.zeros(len(values)), lift > np.quantile(lift, 0.8)
        for index, value in enumerate(values[:, None]):
            scores[index] = model.score_partial(value) if is_high[index] else 0
            model.fit_partial(value)
        found[stream] = scores, times
    return found


def esd(case: Case, threshold: float, form: str) -> Flags:
    return {k: times[scores > threshold] for k, (scores, times) in _esd_scores(case, form).items()}


def page_hinkley(case: Case, threshold: float, form: str, delta: float) -> Flags:
    from river.drift import PageHinkley

    flags = {}
    for stream, values, times in case.series(form, HOUR):
        residuals = deseasonalised(values, 24)
        residuals /= residuals[24 : _WARM_UP // HOUR].std()
        model = PageHinkley(min_instances=6, delta=delta, threshold=threshold, mode="up")
        drifts = [model.update(value) or model.drift_detected for value in residuals.tolist()]
        flags[stream] = times[drifts]
    return flags


def bands(case: Case, threshold: float, form: str, width: int, days: int, seasonal: bool) -> Flags:
    """(x - avg_over_time(x[days])) / stddev_over_time(x[days]), perhaps less x's daily offsets."""
    flags = {}
    for stream, values, times in case.series(form, width):
        x = pl.Series(deseasonalised(values, DAY // width) if seasonal else values)
        size = days * DAY // width
        z = (x - x.rolling_mean(size).shift()) / x.rolling_std(size).shift()
        flags[stream] = times[z.fill_null(0).to_numpy() > threshold]
    return flags


def component(case: Case, threshold: float) -> Flags:
    """A band around the daily change, up or down, in the published 60-day component."""
    flags, snapshots = {}, case.trial.snapshots
    times = np.array([snapshot.time for snapshot in snapshots])
    for topic, camp in case.half_hours:
        labels = {"topic": topic, "camp": camp, "component": "mass_amplification"}
        values = [snapshot.value("aei_component", **labels) for snapshot in snapshots]
        change = pl.Series(values, dtype=pl.Float64).diff()
        z = change.abs() / change.rolling_std(14, min_samples=5).shift()
        flags[topic, camp] = times[z.fill_null(0).to_numpy() > threshold]
    return flags


def best(
    cases: Sequence[Case], variants: Sequence[Callable], false_alerts: int, grace: int = GRACE
) -> Figures:
    """The variant with the fewest misses at the lowest threshold that keeps to the false alerts."""
    results = []
    for variant in variants:
        low, high, kept = 1.0, 200.0, None
        for _ in range(10):
            middle = (low * high) ** 0.5
            marks = total(case.mark(variant(case, middle), grace) for case in cases)
            if marks.false_alerts <= false_alerts:
                high, kept = middle, marks
            else:
                low = middle
        if kept:
            settings = getattr(variant, "keywords", {}) | {"threshold": round(high, 2)}
            results.append(kept.figures() | {"settings": settings})
    return min(results, key=lambda figures: figures["misses"])


def variants(forms: Sequence[str]) -> dict[str, list[Callable]]:
    return {
        "seasonal_hybrid_esd": [partial(esd, form=form) for form in forms],
        "page_hinkley": [
            partial(page_hinkley, form=form, delta=delta) for form in forms for delta in (0.5, 1, 2)
        ],
        "promql_bands": [
            partial(bands, form=form, width=width, days=days, seasonal=seasonal)
            for form in forms
            for width in (HOUR // 2, HOUR, 2 * HOUR)
            for days, seasonal in ((1, False), (7, False), (7, True))
        ],
    }
