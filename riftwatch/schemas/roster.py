"""The public figures of an election: the only accounts that are ever named."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

ROSTER_FIELDS = ("account", "party", "name")


@dataclass(frozen=True)
class Member:
    """One account. It is unaligned if it has no party."""

    account: str
    party: str | None = None
    name: str | None = None


@dataclass(frozen=True)
class Roster:
    members: tuple[Member, ...] = ()

    @cached_property
    def party_sizes(self) -> Counter[str]:
        return Counter(member.party for member in self.members if member.party)

    @property
    def parties(self) -> tuple[str, ...]:
        return tuple(sorted(self.party_sizes))
