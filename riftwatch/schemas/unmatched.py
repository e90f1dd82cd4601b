"""What the settings or the roster name and the events do not have, which is often a slip."""

import re
from collections.abc import Collection, Iterable
from typing import Self

import msgspec

from riftwatch.schemas.events import layer_name
from riftwatch.schemas.roster import Member
from riftwatch.schemas.settings import Settings

_MOST_NAMED = 8


class Unmatched(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    camps_layer: str | None = None
    layers: tuple[str, ...] = ()  # those that do have events, if the camps' layer has none
    topics: tuple[str, ...] = ()
    accounts: tuple[str, ...] = ()  # of the roster

    @classmethod
    def of(
        cls,
        settings: Settings,
        layers: Collection[str],
        topics: Iterable[str],
        absent: Iterable[Member],
    ) -> Self:
        """From the layers that have events, the topics of the camps' layer, and absent members."""
        layer, seen = layer_name(settings.camps.layer), {topic.casefold() for topic in topics}
        lacks_layer = settings.camps.enabled and layer not in layers
        unseen = tuple(topic for topic in settings.topics if topic.casefold() not in seen)
        return cls(
            camps_layer=layer if lacks_layer else None,
            layers=tuple(sorted(layers)) if lacks_layer else (),
            topics=unseen if settings.camps.enabled and not lacks_layer else (),
            accounts=tuple(member.account for member in absent),
        )

    def sentences(self) -> list[str]:
        said = []
        if self.camps_layer:
            said.append(
                f"No event is in the layer {self.camps_layer!r}, so there are no camps, and "
                f"nothing is watched for spikes. The events are in {_listed(self.layers)}: "
                "if one of those means agreement, name it in `camps.layer`."
            )
        if self.topics:
            said.append(f"No repost matches the topic {_listed(self.topics)}: check the keywords.")
        if self.accounts:
            # A cell with a separator in it probably holds several accounts, so it comes first.
            ordered = sorted(self.accounts, key=lambda account: not re.search(r"[\s,;|]", account))
            said.append(f"No event names the roster's {_listed(tuple(ordered))}.")
        return said


def _listed(names: tuple[str, ...]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(repr, names[:_MOST_NAMED])) + more or "no layer"
