"""The public figures of an election: the only accounts that are ever named."""

from dataclasses import dataclass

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

    @property
    def parties(self) -> tuple[str, ...]:
        return tuple(sorted({member.party for member in self.members if member.party}))
