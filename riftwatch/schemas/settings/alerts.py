"""The [alerts] table."""

from typing import Annotated

from riftwatch.schemas.settings.section import Section, about


class AlertSettings(Section, frozen=True):
    """Alerts on spikes in mass amplification and on shifts in polarization."""

    false_alerts_per_topic_week: Annotated[
        float,
        about("The false alerts that you can bear. More of them buys earlier and smaller finds."),
    ] = 0.05

    def __post_init__(self) -> None:
        self.require(
            "false_alerts_per_topic_week",
            0.0001 <= self.false_alerts_per_topic_week <= 10,
            "between 0.0001 and 10",
        )
