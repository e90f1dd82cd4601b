"""The [inputs] table."""

from typing import Annotated, Literal

import msgspec

from riftwatch.schemas.events import FIELDS
from riftwatch.schemas.roster import ROSTER_FIELDS
from riftwatch.schemas.settings.section import Section, about

DateOrder = Literal["day-first", "month-first"]


class InputSettings(Section, frozen=True):
    """How to read files of events and rosters."""

    date_order: Annotated[
        DateOrder | None,
        about("How to read a date such as 01/02/2024: day-first or month-first.", "day-first"),
    ] = None
    accounts: Annotated[
        Literal["id", "handle"] | None,
        about("Which name of an account to take from an export that has both.", "handle"),
    ] = None
    columns: Annotated[
        dict[str, str],
        about("Your own names for the columns of events.", {"time": "posted", "source": "author"}),
    ] = msgspec.field(default_factory=dict)
    roster_columns: Annotated[
        dict[str, str],
        about("Your own names for the columns of the roster.", {"party": "list"}),
    ] = msgspec.field(default_factory=dict)
    parties: Annotated[
        dict[str, tuple[str, ...]],
        about(
            "Parties, each with the other names in the roster that count as it.",
            {"Greens": ["Young Greens", "Scottish Greens"]},
        ),
    ] = msgspec.field(default_factory=dict)

    def __post_init__(self) -> None:
        for key, fields in (("columns", FIELDS), ("roster_columns", ROSTER_FIELDS)):
            mapping = getattr(self, key)
            self.require(key, mapping.keys() <= set(fields), f"keyed by {', '.join(fields)}")
            headers = {header.strip().casefold() for header in mapping.values()} - {""}
            self.require(key, len(headers) == len(mapping), "a table of distinct column names")
        claims = [
            name
            for party, others in self.parties.items()
            for name in {written.strip().casefold() for written in (party, *others)}
        ]
        self.require("parties", len(claims) == len(set(claims)), "a table with each name once")
