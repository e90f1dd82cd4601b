"""Static edge lists."""

from pathlib import Path

import polars as pl

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import PLACE, PROBLEM
from riftwatch.streams.cleaning import reasons, refusals
from riftwatch.streams.cleaning.accounts import clean_accounts, refuse_zeroed_ids
from riftwatch.streams.cleaning.columns import Layout, as_text
from riftwatch.streams.cleaning.reasons import Faults
from riftwatch.streams.readers.source import InputFile, naming
from riftwatch.streams.readers.tables import mostly_readable, open_table

_ENDS = {"source": reasons.NO_SOURCE, "target": reasons.NO_TARGET}


def read_edges(path: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The links (source, target, written_source, written_target), and refused (place, reason)."""
    with naming(path):
        table = open_table(InputFile(path), Layout(tuple(_ENDS), tuple(_ENDS)))
        links: list[pl.DataFrame] = []
        refused = []
        for frame in filter(len, mostly_readable(table.frames(), tuple(_ENDS))):
            for end in () if links else _ENDS:
                refuse_zeroed_ids(frame[end])
            sound, faults = _links(frame)
            links.append(sound)
            refused.append(refusals(frame[PLACE], faults))
        if not links:
            raise InputError("there is no row below the header")
    return pl.concat(links), pl.concat(refused)


def _links(frame: pl.DataFrame) -> tuple[pl.DataFrame, Faults]:
    faults = Faults()
    faults.add_each(frame[PROBLEM])
    ends = {end: clean_accounts(frame[end], faults) for end in _ENDS}
    for end, reason in _ENDS.items():
        faults.add_missing(reason, ends[end])
    links = pl.DataFrame(ends | {f"written_{end}": as_text(frame[end]) for end in _ENDS})
    return links if faults.reasons is None else links.filter(faults.reasons.is_null()), faults
