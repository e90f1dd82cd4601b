"""From the columns that a user wrote to the fields that we read, and from cells to text."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import FIELDS, PLACE, PROBLEM, REQUIRED_FIELDS

TOPIC_LIST_MARK = ";"  # The cleaner reads it as standing between two topics.
# A float holds every whole number below this, and only some above it.
_EXACT_BELOW: dict[type, int] = {pl.Float64: 2**53, pl.Float32: 2**24, pl.Float16: 2**11}
_LISTS = (list, tuple, set, np.ndarray)
_NULL_TEXT = pl.Series([None], dtype=pl.String)


def header_key(written: str) -> str:
    return " ".join(written.replace("\ufeff", "").casefold().split())


@dataclass(frozen=True)
class Layout:
    """The columns of one kind of table. `renamed` gives the user's own header for a field."""

    fields: Sequence[str]
    required: Sequence[str]
    renamed: Mapping[str, str] = field(default_factory=dict)
    setting: str | None = None  # where a user writes `renamed`
    name: str = ""  # of a tool's own layout

    @classmethod
    def of_events(cls, renamed: Mapping[str, str]) -> Self:
        return cls(FIELDS, REQUIRED_FIELDS, renamed, "inputs.columns")

    def meanings(self, headers: Iterable[str]) -> dict[str, str]:
        """Map headers to fields. A header that the settings name wins over the standard one."""
        keys = {written: header_key(written) for written in headers}
        theirs = {header_key(written): name for name, written in self.renamed.items()}
        theirs = {key: name for key, name in theirs.items() if key in keys.values()}
        known = {name: name for name in self.fields if name not in theirs.values()} | theirs
        return {written: known[key] for written, key in keys.items() if key in known}

    def missing(self, header: Iterable[str]) -> list[str]:
        found = self.meanings(header).values()
        return [name for name in self.required if name not in found]

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        meanings = self.meanings(header)
        found: dict[str, int] = {}
        for position, written in enumerate(header):
            if name := meanings.get(written):
                if name in found:
                    raise InputError(
                        f"the header `{header_key(written)}` is repeated: "
                        "remove or rename one of the two columns"
                    )
                found[name] = position
        return found

    def lacking(self, missing: Collection[str]) -> InputError:
        names = ", ".join(f"`{self.renamed.get(name, name)}`" for name in missing)
        advice = f", or give your own names in `{self.setting}`" if self.setting else ""
        return InputError(
            f"no column is headed {names}: write a header with {','.join(self.required)}{advice}"
        )

    def select(self, frame: Any) -> pl.DataFrame:
        """The fields of a polars or pandas frame, under our names."""
        if isinstance(frame, pl.DataFrame):
            found = self.positions(frame.columns)
            return pl.DataFrame({name: frame.to_series(at) for name, at in found.items()})
        if not hasattr(frame, "iloc") or frame.ndim != 2:
            raise InputError(f"expected a polars or pandas DataFrame, not {type(frame).__name__}")
        if levels := [name for name in frame.index.names if name and name not in frame.columns]:
            frame = frame.reset_index(levels)
        found = self.positions([str(name) for name in frame.columns])
        return pl.DataFrame(
            {name: _from_pandas(name, frame.iloc[:, at]) for name, at in found.items()}
        )


def _from_pandas(name: str, column: Any) -> pl.Series:
    if column.dtype in (object, "category"):  # may mix texts, numbers and dates; Arrow cannot
        cells = column.astype(object)
        if set(map(type, cells.to_numpy())) & {*_LISTS, dict}:
            cells = cells.map(_listed_topics) if name == "topic" else cells
            if set(map(type, cells.to_numpy())) & {*_LISTS, dict}:
                raise InputError(f"the column `{column.name}` holds lists: give each value a row")
        try:
            column = cells.astype("string")
        except UnicodeEncodeError:
            if name != "text":
                raise InputError(f"the column `{column.name}` holds half a character") from None
            column = cells.map(_whole_characters, na_action="ignore").astype("string")
    return pl.Series(column)


def _listed_topics(cell: Any) -> Any:
    if not isinstance(cell, _LISTS):
        return cell
    return TOPIC_LIST_MARK.join(str(topic) for topic in cell if topic is not None) or None


def _whole_characters(cell: object) -> str:
    return str(cell).encode(errors="replace").decode()


def with_places(table: pl.DataFrame) -> pl.DataFrame:
    """A user's table as a reader would give it: rows counted from 0, and none with a problem."""
    return table.with_row_index(PLACE).with_columns(no_text(len(table)).alias(PROBLEM))


def no_text(length: int) -> pl.Series:
    return _NULL_TEXT.new_from_index(0, length)


def as_text(column: pl.Series) -> pl.Series:
    """Any column as text. A float that may have lost digits becomes 1e+99, to be refused."""
    if column.dtype == pl.String:
        return column
    if column.dtype.is_float():
        return _float_text(column.fill_nan(None))
    unusable = InputError(
        f"the column `{column.name}` holds {column.dtype}: give it UTF-8 text or numbers"
    )
    if column.name == "topic" and isinstance(column.dtype, pl.List | pl.Array):
        return _joined(column, unusable)
    if column.dtype.is_nested():
        raise unusable
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise unusable from None


def _joined(lists: pl.Series, unusable: InputError) -> pl.Series:
    try:
        return lists.cast(pl.List(pl.String)).list.join(TOPIC_LIST_MARK).replace("", None)
    except pl.exceptions.PolarsError:
        raise unusable from None


def _float_text(column: pl.Series) -> pl.Series:
    number = pl.first()
    text = (
        pl.when(number.abs() >= _EXACT_BELOW[type(column.dtype)])
        .then(pl.lit("1e+99"))
        .when(number == number.floor())
        .then(number.cast(pl.Int64, strict=False).cast(pl.String))
        .otherwise(number.cast(pl.String))
    )
    return column.to_frame().select(text.alias(column.name)).to_series()
