"""What a worker's agents share."""

from dataclasses import dataclass

from riftwatch.schemas.settings import Settings
from riftwatch.streams.kafka.registry import Registry
from riftwatch.streams.kafka.rosters import Rosters
from riftwatch.streams.kafka.topics import Topics


@dataclass(frozen=True, repr=False)
class Deployment:
    settings: Settings
    key: bytes
    topics: Topics
    registry: Registry
    rosters: Rosters
