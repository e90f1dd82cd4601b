"""Rosters from tables."""

from pathlib import Path
from typing import Any

import polars as pl

from riftwatch.schemas.roster import ROSTER_FIELDS, Member, Roster
from riftwatch.schemas.settings import Settings
from riftwatch.streams.cleaning.accounts import normal_accounts
from riftwatch.streams.cleaning.columns import select_fields


def read_roster(path: Path, settings: Settings) -> Roster:
    return roster_from_frame(pl.read_csv(path, infer_schema=False), settings)


def roster_from_frame(frame: Any, settings: Settings) -> Roster:
    table = select_fields(frame, ROSTER_FIELDS, {}).cast(pl.String)
    table = table.with_columns(account=normal_accounts(pl.col("account")))
    return Roster(tuple(Member(**row) for row in table.iter_rows(named=True)))
