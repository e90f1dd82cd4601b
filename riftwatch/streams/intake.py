"""Raw events become batches: validated, tagged and pseudonymised. No event depends on another."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
import polars as pl

from riftwatch.engine.pseudonyms import pseudonyms, roster_pseudonyms
from riftwatch.schemas.arrays import Int32s, Records
from riftwatch.schemas.batch import ABSENT, DELETION, EVENT, NO_TOPIC, Batch
from riftwatch.schemas.events import PLACE
from riftwatch.schemas.posts import may_name_post
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.streams.cleaning import Cleaned, Cleaner

OTHER_ELECTION = "the row names another election than the settings do"
_MOST_POSTS_REMEMBERED = 200_000


@dataclass(frozen=True)
class Prepared:
    batches: dict[str, Batch]  # by election
    refused: pl.DataFrame  # place, reason


class Intake:
    """The roster only decides which posts may be named in an alert's evidence."""

    def __init__(self, settings: Settings, key: bytes, roster: Roster | None = None) -> None:
        self.cleaner = Cleaner(settings)
        self._election = settings.election
        self._key = key
        self._public = pl.Series(roster_pseudonyms(roster or Roster(), key))
        # The first account that was seen to repost each recent post, or ABSENT after a second.
        self._reposters: dict[int, int] = {}

    def prepare(self, frame: pl.DataFrame, now: int) -> Prepared:
        return self.pseudonymise(self.cleaner.clean(frame, now))

    def pseudonymise(self, cleaned: Cleaned) -> Prepared:
        events = cleaned.events
        if events["election"].null_count() == len(events):
            parts = {(self._election,): events} if len(events) else {}
        else:
            named = events.with_columns(pl.col("election").fill_null(self._election))
            parts = named.partition_by("election", as_dict=True)
        batches = {election: self._batch(part) for (election,), part in parts.items()}
        return Prepared(batches, cleaned.refused)

    def _batch(self, events: pl.DataFrame) -> Batch:
        rows = np.empty(len(events), EVENT)
        for field in (PLACE, "time"):
            rows[field] = events[field].to_numpy()
        for field in ("source", "target", "id", "post"):
            rows[field] = pseudonyms(events[field], self._key)
        layers, layer_codes = _encode(events["layer"], DELETION)
        rows["layer"] = np.where(events["deleted"].to_numpy(), DELETION, layer_codes)
        topics, rows["topic"] = _encode(events["topic"], NO_TOPIC)
        return Batch(rows, layers, topics, self._post_names(events, rows))

    def _post_names(self, events: pl.DataFrame, rows: Records) -> dict[int, str]:
        """The texts of the posts that are surely a roster account's own. A mention's is not."""
        if not len(self._public) or events["post"].null_count() == len(events):
            return {}
        is_repost = (events["layer"] == "repost").fill_null(False).to_numpy()
        hashes = pl.DataFrame({field: rows[field] for field in ("post", "source", "target")})
        is_public = pl.col("target").is_in(self._public.implode())
        reposts = hashes.with_row_index("row").filter(
            is_repost, is_public, pl.col("post") != ABSENT
        )
        source = pl.col("source")
        posts = reposts.group_by("post", "target", maintain_order=True).agg(
            pl.first("row"), one=source.min(), other=source.max()
        )
        if len(self._reposters) > _MOST_POSTS_REMEMBERED:
            self._reposters.clear()
        first = map(self._reposters.setdefault, posts["post"].to_list(), posts["one"].to_list())
        # A post that only one account has reposted may be that account's own repost.
        posts = posts.filter(posts["other"] != pl.Series(list(first), dtype=pl.UInt64))
        texts, targets = (
            events[name].gather(posts["row"]).to_list() for name in ("post", "target")
        )
        named = zip(posts["post"].to_list(), texts, strict=True)
        names = dict(compress(named, map(may_name_post, texts, targets)))
        self._reposters |= dict.fromkeys(names, ABSENT)
        return names


def _encode(names: pl.Series, missing: int) -> tuple[tuple[str, ...], Int32s]:
    """The distinct names, and each row's index among them."""
    encoded = names.to_arrow(compat_level=pl.CompatLevel.oldest()).dictionary_encode()
    codes = pl.Series(encoded.indices).fill_null(missing).to_numpy()
    return tuple(encoded.dictionary.to_pylist()), codes
