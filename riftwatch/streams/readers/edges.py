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
from riftwatch.streams.readers.tables import open_table

_ENDS = {"source": reasons.NO_SOURCE, "target": reasons.NO_TARGET}


def read_edges(path: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The links (source, target, written_source, written_target), and refused (place, reason)."""
    with naming(path):
        frames = list(open_table(InputFile(path), Layout(tuple(_ENDS), tuple(_ENDS))).frames())
        if not frames:
            raise InputError("there is no row below the header")
        table = pl.concat(frames)
        faults = Faults()
        faults.add_each(table[PROBLEM])
        ends = {end: clean_accounts(table[end], faults) for end in _ENDS}
        for end, reason in _ENDS.items():
            refuse_zeroed_ids(table[end])
            faults.add_missing(reason, ends[end])
        links = pl.DataFrame(ends | {f"written_{end}": as_text(table[end]) for end in _ENDS})
    if faults.reasons is not None:
        links = links.filter(faults.reasons.is_null())
    return links, refusals(table[PLACE], faults)
