"""Which worker gets which partitions.

Kafka's own assignors would either move an election whenever a worker comes or goes, which means a
rebuild, or leave the few open elections on one worker.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from aiokafka.coordinator.protocol import (
    ConsumerProtocolMemberAssignment,
    ConsumerProtocolMemberMetadata,
)


class Holding(msgspec.Struct):
    """What a worker was last given."""

    since: float = 0
    partitions: dict[str, list[int]] = {}  # by topic


def deal(count: int, workers: Sequence[str], holders: Mapping[int, str]) -> dict[str, list[int]]:
    """Deal partitions in rounds of one each, leaving them with their holders where that allows.

    Elections open from partition 0 upward, so however many are open, they are spread evenly.
    """
    hands: dict[str, list[int]] = {worker: [] for worker in workers}
    for start in range(0, count, len(workers)):
        waiting, loose = list(workers), []
        for partition in range(start, min(count, start + len(workers))):
            if (holder := holders.get(partition)) and holder in waiting:
                hands[holder].append(partition)
                waiting.remove(holder)
            else:
                loose.append(partition)
        for partition, worker in zip(loose, waiting, strict=False):
            hands[worker].append(partition)
    return hands


class StickyAssignor:
    """`deal` in the form that aiokafka calls. The broker admits only members of one `name`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.member = ""  # The broker gives a worker a new id when it has been out of the group.
        self._holding = Holding()

    def metadata(self, topics: Iterable[str]) -> ConsumerProtocolMemberMetadata:
        return ConsumerProtocolMemberMetadata(0, list(topics), msgspec.json.encode(self._holding))

    def on_assignment(self, assignment: ConsumerProtocolMemberAssignment) -> None:
        self._holding = Holding(time.time(), dict(assignment.assignment))
        self.member = assignment.user_data.decode()

    def assign(self, cluster: Any, members: Mapping[str, Any]) -> dict[str, Any]:
        held = {w: msgspec.json.decode(it.user_data, type=Holding) for w, it in members.items()}
        # A worker that was frozen still claims what it had, so the newer claim comes last and wins.
        oldest_first = sorted(held, key=lambda worker: held[worker].since)
        hands = {}
        for topic in {topic for member in members.values() for topic in member.subscription}:
            holders = {p: w for w in oldest_first for p in held[w].partitions.get(topic, ())}
            count = len(cluster.partitions_for_topic(topic) or ())
            hands[topic] = deal(count, sorted(members), holders)
        # aiokafka tells a worker its own id in no other public way than through the assignment.
        return {
            worker: ConsumerProtocolMemberAssignment(
                0, [(topic, hand[worker]) for topic, hand in hands.items()], worker.encode()
            )
            for worker in members
        }
