"""The [analyses] table."""

from math import isfinite
from typing import Annotated

import msgspec

from riftwatch.schemas.settings.section import Section, about

_ENGLISH = ("en",)
_MOST_PARTIES = 40


class AnalysisSettings(Section, frozen=True):
    """The slow measures: error bars, normalised AEI, communities, words and checks on the camps."""

    enabled: Annotated[bool, about("Set to false to leave the slow measures out.")] = True
    live_every: Annotated[str, about("How often a live worker computes them.")] = "1h"
    live_most_events: Annotated[
        int,
        about(
            "With more events in its window, a live worker leaves out the three measures that read "
            "them all, which take about 150 bytes an event."
        ),
    ] = 10_000_000
    replay_every: Annotated[
        str | None,
        about("How often a replay computes them, beside once for its last result.", "7d"),
    ] = None
    largest_parties: Annotated[
        int, about("Results for single parties cover this many, those with the most accounts.")
    ] = 12
    languages: Annotated[
        tuple[str, ...],
        about("Two-letter codes of the languages whose stop words are never characteristic."),
    ] = _ENGLISH
    stop_words: Annotated[
        tuple[str, ...], about("More words that are never characteristic.", ["today", "tonight"])
    ] = ()
    positions: Annotated[
        dict[str, tuple[float, ...]],
        about(
            "Each party's place on one or more ideological scales, such as left to right.",
            {"Green": [-0.6, 0.4], "Silver": [0.7, -0.2]},
        ),
    ] = msgspec.field(default_factory=dict)

    def __post_init__(self) -> None:
        self.require_durations("live_every")
        self.require("live_most_events", self.live_most_events >= 0, "0 or more")
        if self.replay_every is not None:
            self.require_durations("replay_every")
        self.require(
            "largest_parties",
            1 <= self.largest_parties <= _MOST_PARTIES,
            f"between 1 and {_MOST_PARTIES}",
        )
        places = self.positions.values()
        self.require(
            "positions",
            len({len(place) for place in places}) <= 1
            and all(place and all(map(isfinite, place)) for place in places),
            "a list of numbers for each party, all of the same length",
        )
        if self.languages != _ENGLISH:
            from stopwordsiso import langs  # Reading the lists would slow every start.

            known = sorted(langs())
            self.require(
                "languages", set(self.languages) <= set(known), f"among {', '.join(known)}"
            )
