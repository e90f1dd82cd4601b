"""What is remembered of a spike, and what all alerts share."""

from datetime import UTC, datetime
from hashlib import blake2b

import msgspec

from riftwatch.detectors.spikes.buckets import PER_DAY
from riftwatch.schemas.alerts import Alert

LONGEST_DAYS = 7


class Episode(msgspec.Struct):
    """Times are buckets since 1970. The episode covers those from `start` up to `end`."""

    topic: str
    camp: int
    start: int
    end: int
    raised: int
    closed: int | None = None
    # Its highest score, if it was as brief as a viral post. Such spikes may be the stream's nature.
    burst_score: float | None = None
    # None for an echo: a spike that is another topic's to report, and only kept out of baselines.
    alert: Alert | None = None

    @property
    def deadline(self) -> int:
        """A spike that lasts to this midnight is closed, and becomes the new normal."""
        return (self.raised // PER_DAY + 1 + LONGEST_DAYS) * PER_DAY


def moment(time: int) -> datetime:
    return datetime.fromtimestamp(time, UTC)


def alert_id(time: int, *subject: str) -> str:
    """An id such as `20250315-1335-9f2c41d7`, which is the same wherever the alert is raised."""
    digest = blake2b(msgspec.json.encode(subject), digest_size=4).hexdigest()
    return f"{moment(time):%Y%m%d-%H%M}-{digest}"
