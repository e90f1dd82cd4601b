"""The [bluesky] table."""

from typing import Annotated
from urllib.parse import urlsplit

from riftwatch.schemas.settings.section import Section, about


class BlueskySettings(Section, frozen=True):
    """The servers that `riftwatch collect` talks to, and what it remembers."""

    jetstream: Annotated[
        str,
        about(
            "The feed. A v1 address ends in /subscribe, and a v2 address in "
            "/xrpc/network.bsky.jetstream.subscribeEvents."
        ),
    ] = "wss://jetstream1.us-east.bsky.network/subscribe"
    resolver: Annotated[str, about("The service that turns handles into DIDs.")] = (
        "https://public.api.bsky.app"
    )
    silence: Annotated[
        str, about("A connection this long silent is replaced, and such a pause is a gap.")
    ] = "30s"
    memory: Annotated[
        int, about("The most posts and kept records to remember, at about 125 bytes of disk each.")
    ] = 20_000_000

    def __post_init__(self) -> None:
        self._require_address("jetstream", "wss", "ws")
        self._require_address("resolver", "https", "http")
        self.require_durations("silence")
        self.require("memory", 1000 <= self.memory <= 10**12, "between 1000 and 10^12")

    def _require_address(self, key: str, *schemes: str) -> None:
        try:
            url = urlsplit(getattr(self, key))
            holds = url.scheme in schemes and bool(url.hostname) and url.port != 0 and not url.query
        except ValueError:
            holds = False
        self.require(key, holds, f"an address that starts with {schemes[0]}:// and has no ? part")
