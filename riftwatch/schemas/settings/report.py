"""The [report] table."""

from datetime import date
from typing import Annotated
from zoneinfo import available_timezones

import msgspec

from riftwatch.schemas.settings.section import Section, about


class ReportSettings(Section, frozen=True):
    """The HTML page that `riftwatch report` makes."""

    time_zone: Annotated[
        str | None,
        about(
            "The zone in which the page shows times, if it is not the `time_zone` above.",
            "Europe/Helsinki",
        ),
    ] = None
    calendar: Annotated[
        dict[str, date],
        about(
            "The election's dates, which the charts mark.",
            {"Advance voting opens": "2027-04-07", "Polling day": "2027-04-18"},
        ),
    ] = msgspec.field(default_factory=dict)

    def __post_init__(self) -> None:
        self.require(
            "time_zone",
            self.time_zone is None or self.time_zone in available_timezones(),
            "a zone's name, such as Europe/Helsinki",
        )
