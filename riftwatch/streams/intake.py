"""Raw events become batches: validated, tagged and pseudonymised. Intake keeps no state."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from riftwatch.engine.pseudonyms import pseudonyms, roster_pseudonyms
from riftwatch.schemas.arrays import Int32s, Records
from riftwatch.schemas.batch import ABSENT, DELETION, EVENT, NO_TOPIC, Batch
from riftwatch.schemas.events import PLACE
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.streams.cleaning import Cleaned, Cleaner

OTHER_ELECTION = "the row names another election than the settings do"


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
        # Only a repost's `post` is sure to be the target's own; a mention's is the citizen's.
        if not len(self._public) or events["post"].null_count() == len(events):
            return {}
        is_repost = (events["layer"] == "repost").fill_null(False).to_numpy()
        is_public = pl.Series(rows["target"]).is_in(self._public.implode()).to_numpy()
        named = np.flatnonzero(is_repost & is_public & (rows["post"] != ABSENT))
        posts, first = np.unique(rows["post"][named], return_index=True)
        return dict(zip(posts.tolist(), events["post"].gather(named[first]), strict=True))


def _encode(names: pl.Series, missing: int) -> tuple[tuple[str, ...], Int32s]:
    """The distinct names, and each row's index among them."""
    encoded = names.to_arrow(compat_level=pl.CompatLevel.oldest()).dictionary_encode()
    codes = pl.Series(encoded.indices).fill_null(missing).to_numpy()
    return tuple(encoded.dictionary.to_pylist()), codes
