"""Workers with different settings would each treat their share of one stream in their own way."""

import logging
import time
from hashlib import blake2b

import msgspec

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.times import seconds
from riftwatch.streams.kafka.connection import administering

log = logging.getLogger(__name__)

_GRACE = 5  # seconds


def client_id(settings: Settings) -> str:
    """A worker's name in the group. It is the same for all whose results would be."""
    kafka = settings.kafka
    shaping = (
        (settings.election, sorted(kafka.elections), sorted(kafka.rosters), not settings.roster),
        (settings.window, settings.lateness, settings.time_zone, settings.inputs.date_order),
        (settings.topics, settings.seed, settings.camps, settings.alerts),
    )
    digest = blake2b(msgspec.json.encode(shaping, order="sorted"), digest_size=6)
    return f"riftwatch-{digest.hexdigest()}"


def require_like_settings(settings: Settings) -> None:
    """A dead worker stays in the group for a while, so one that differs is first waited for."""
    if not _has_unlike_peer(settings):
        return
    log.warning("Waiting for a worker that has other settings to stop")
    deadline = time.monotonic() + seconds(settings.kafka.takeover_after) + _GRACE
    while _has_unlike_peer(settings):
        if time.monotonic() > deadline:
            raise InputError(
                f"a worker with other settings is running on the {settings.kafka.prefix}.* topics: "
                "give this one the same --config, or stop them all before you change it"
            )
        time.sleep(1)


def _has_unlike_peer(settings: Settings) -> bool:
    with administering(settings.kafka) as admin:
        (group,) = admin.describe_groups([settings.kafka.prefix]).values()
    return any(member["client_id"] != client_id(settings) for member in group["members"])
