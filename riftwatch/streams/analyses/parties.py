"""Parties by number. Party n is `roster.parties[n]`."""

import numpy as np

from riftwatch.schemas.arrays import Int64s
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings

NO_PARTY = -1


def party_numbers(roster: Roster) -> Int64s:
    """Each member's party, in the roster's order."""
    numbers: dict[str | None, int] = {party: number for number, party in enumerate(roster.parties)}
    return np.array([numbers.get(member.party, NO_PARTY) for member in roster.members], np.int64)


def largest_parties(roster: Roster, settings: Settings) -> dict[str, int]:
    """The number of each party that gets results of its own. This bounds the series."""
    numbered = sorted(enumerate(roster.parties), key=lambda entry: -roster.party_sizes[entry[1]])
    return {party: n for n, party in sorted(numbered[: settings.analyses.largest_parties])}
