"""What the Python API accepts in place of a table: a file, or a polars or pandas frame."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.streams.readers.roster import cleaned_roster, read_roster, roster_from_frame

if TYPE_CHECKING:
    import pandas as pd

Frame: TypeAlias = "pl.DataFrame | pd.DataFrame"
Source: TypeAlias = "str | PathLike[str] | Frame"


def as_roster(roster: "Roster | Source | None", settings: Settings) -> Roster:
    """A roster from a file or a frame; with neither, from the file that the settings name."""
    roster = settings.roster if roster is None else roster
    if roster is None or isinstance(roster, Roster):
        return cleaned_roster(roster or Roster(), settings)
    if isinstance(roster, str | PathLike):
        return read_roster(Path(roster), settings)
    return roster_from_frame(roster, settings)
