"""One spelling for each account and id, and the signs that a spreadsheet has spoilt one."""

from collections.abc import Callable

import polars as pl

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.limits import MAX_ID_BYTES
from riftwatch.streams.cleaning import reasons
from riftwatch.streams.cleaning.columns import as_text
from riftwatch.streams.cleaning.reasons import Faults

# How R, pandas and databases write a missing value. An account may still be called any of them.
MISSING_WORDS = ("NA", "N/A", "NaN", "nan", "NULL", "null", "None", "<NA>", "\\N")
ERROR_CODE = r"(?i)^#(?:n/a|name\?|ref!|value!|num!|null!|div/0!|error!|spill!)$"

# This matches a long number that was rounded. It spares `1e345`, which may be a hexadecimal id.
_ROUNDED = r"^[0-9](?:[.,][0-9]+[eE]\+?|[eE]\+)[0-9]+$|^[0-9]{16,}[.,]0+$"
_SPREADSHEET_DIGITS = 15
# Spaces, the invisible marks of text copied from a web page, and the quotes that keep a number
# as text in a spreadsheet.
_PADDING = r"""\s\x00\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff'""" + '"'
_PROFILE = (
    r"^(?:https?://)?(?:www\.|mobile\.)?(?:x\.com|twitter\.com|bsky\.app/profile)/@?"
    r"([a-z0-9_][a-z0-9_.:-]*)/?(?:\?.*)?$"
)
# One quick search for each finds the few values that need any of the slow steps below.
_UNUSUAL_NUMBER = r"^$|\.0+$|\.[0-9]+[eE][0-9]+$"
_UNUSUAL_ACCOUNT = rf"[^a-z0-9_:.@-]|^@|{_UNUSUAL_NUMBER}"
_UNUSUAL_ID = rf"[^A-Za-z0-9_:./-]|^[Nn][AaUuo/]|{_UNUSUAL_NUMBER}"


def clean_accounts(column: pl.Series, faults: Faults) -> pl.Series:
    """Accounts in lower case and one Unicode form, without padding or @. A blank is null."""
    text = as_text(column)
    unusual = text.str.contains(_UNUSUAL_ACCOUNT)
    if unusual.any():
        text = text.str.to_lowercase().str.strip_chars_start("@ ")
        text = _mend(text, text.str.contains(_UNUSUAL_ACCOUNT), _normal_accounts, faults)
    faults.add_longer(reasons.LONG_ID, text, MAX_ID_BYTES)
    return text


def clean_ids(column: pl.Series, faults: Faults) -> pl.Series:
    """The ids of events or posts, without padding. Their letter case is kept."""
    text = as_text(column)
    text = _mend(text, text.str.contains(_UNUSUAL_ID), _normal_ids, faults)
    faults.add_longer(reasons.LONG_ID, text, MAX_ID_BYTES)
    return text


def normal_account(text: str) -> str:
    """The one spelling of an account; empty for a blank."""
    return clean_accounts(pl.Series([text], dtype=pl.String), Faults()).item() or ""


def refuse_zeroed_ids(column: pl.Series) -> None:
    """Refuse a column of ids in which a spreadsheet has zeroed every digit after the 15th."""
    text = as_text(column.head(10_000))
    long = text.filter(text.str.contains(r"^[1-9][0-9]{15,19}$")).unique()
    kept = long.str.strip_chars_end("0").str.len_bytes()
    zeros = (long.str.len_bytes() - kept).filter(kept <= _SPREADSHEET_DIGITS)
    # Eight zeros in all, on most of the long ids, do not come by chance.
    if 2 * len(zeros) > len(long) and zeros.sum() >= 8:
        raise InputError(
            f"the long ids in `{column.name}` end in zeros, so a spreadsheet has rounded them, "
            "which would merge people: export them again, as text"
        )


def _mend(
    text: pl.Series, unusual: pl.Series, normal: Callable[[pl.Expr], pl.Expr], faults: Faults
) -> pl.Series:
    if not unusual.any():
        return text
    mended = text.filter(unusual).to_frame().select(normal(pl.first())).to_series()
    text = text.clone().scatter(unusual.arg_true(), mended)
    for reason, pattern in ((reasons.ROUNDED_ID, _ROUNDED), (reasons.ERROR_CELL, ERROR_CODE)):
        if mended.str.contains(pattern).any():
            faults.add(reason, text.str.contains(pattern))
    return text


def _bare(written: pl.Expr, prefixes: str) -> pl.Expr:
    bare = written.str.replace_all(f'^(?:="|[{prefixes}{_PADDING}])+|[{_PADDING}]+$', "")
    return bare.replace("", None)


def _whole_number(written: pl.Expr) -> pl.Expr:
    return written.str.replace(r"^([0-9]{1,15})\.0+$", "${1}")


def _normal_accounts(lower_case: pl.Expr) -> pl.Expr:
    bare = _bare(lower_case.str.normalize("NFKC").str.to_lowercase().str.normalize("NFC"), "@")
    return _whole_number(bare.str.replace(_PROFILE, "${1}"))


def _normal_ids(written: pl.Expr) -> pl.Expr:
    return _whole_number(_bare(written, "")).replace(list(MISSING_WORDS), None)
