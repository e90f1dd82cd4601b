"""Queries that give one series for each subject, however many workers and backfills there are.

Prometheus adds `job` and `instance` to what it scrapes. An election moves between workers, so its
series are merged with `max`, never with `sum`.
"""

from riftwatch.schemas.catalogue.metric import Metric
from riftwatch.schemas.times import HOUR
from riftwatch.sinks.prometheus import exposed_name

WORKER_JOB, HISTORY_JOB = "riftwatch", "riftwatch-backfill"
WORKERS = f'job="{WORKER_JOB}"'
# A backfill repeats each value this often, so that one look-back suits a replay of any step.
HISTORY_SPACING = HOUR


def selector(metric: Metric, *matchers: str) -> str:
    return f"{exposed_name(metric)}{{{', '.join(matchers)}}}"


def live(metric: Metric, *matchers: str) -> str:
    """What the workers show now."""
    return _merged(metric, selector(metric, WORKERS, *matchers))


def charted(metric: Metric, *matchers: str) -> str:
    """The workers' values, and a backfill's where they have none."""
    history = selector(metric, f'job="{HISTORY_JOB}"', *matchers)
    return _live_or_last(metric, matchers, f"{history}[{HISTORY_SPACING}s]")


def last_known(metric: Metric, span: str, *matchers: str) -> str:
    """The value now, or else the last one in `span`, from a worker or a backfill."""
    return _live_or_last(metric, matchers, f"{selector(metric, *matchers)}[{span}]")


def _live_or_last(metric: Metric, matchers: tuple[str, ...], earlier: str) -> str:
    return f"({live(metric, *matchers)} or {_merged(metric, f'last_over_time({earlier})')})"


def _merged(metric: Metric, series: str) -> str:
    return f"max by ({', '.join(dict.fromkeys(('election', *metric.labels)))}) ({series})"
