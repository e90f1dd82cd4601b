"""What a window hands out: copies, which stay valid while it moves on."""

from dataclasses import dataclass

from riftwatch.schemas.arrays import Int32s, Int64s, UInt8s, UInt64s


@dataclass(frozen=True)
class LayerTotals:
    events: int
    party_weights: Int64s  # from each party to each, with the unaligned in row and column 0


@dataclass(frozen=True)
class TopicLinks:
    """A copy of each topic's links. Their ends are indices into `accounts`."""

    accounts: UInt64s
    ends: dict[str, tuple[Int32s, Int32s]]


@dataclass(frozen=True)
class Interactions:
    """Directed events between two different accounts, one entry each, in no order."""

    accounts: UInt64s  # the pseudonyms that `members`, `sources` and `targets` index
    members: Int32s  # in the roster's order
    layer_names: tuple[str, ...]
    topic_names: tuple[str, ...]
    sources: Int32s
    targets: Int32s
    layers: UInt8s
    topics: UInt8s  # NO_CODE for none
