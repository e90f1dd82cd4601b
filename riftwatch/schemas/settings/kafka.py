"""The [kafka] table."""

from typing import Annotated

from riftwatch.schemas.settings.section import Section, about


class KafkaSettings(Section, frozen=True):
    """The cluster that `worker` and `publish` use."""

    brokers: Annotated[tuple[str, ...], about("Brokers, as host:port.")] = ("127.0.0.1:9092",)
