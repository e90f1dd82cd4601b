"""The [server] table."""

from typing import Annotated

from riftwatch.schemas.settings.section import Section, about


class ServerSettings(Section, frozen=True):
    """Where a worker or the demo serves /metrics and /health."""

    host: Annotated[
        str, about("The address to listen on. Any other than loopback is open to the network.")
    ] = "127.0.0.1"
    port: Annotated[int, about("The port to listen on.")] = 9464

    def __post_init__(self) -> None:
        self.require("port", 0 <= self.port <= 65535, "between 0 and 65535")
