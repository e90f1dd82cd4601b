"""One spelling for each account and id."""

import polars as pl

# What a spreadsheet or a float makes of a long number. `12e345` alone may be a hexadecimal id.
ROUNDED = r"^[0-9](?:[.,][0-9]+[eE]\+?|[eE]\+)[0-9]+$|^[0-9]{16,}[.,]0+$"
# Spaces, and the invisible marks that come with a handle copied from a web page.
_PADDING = r"\s\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff"


def normal_ids(written: pl.Expr) -> pl.Expr:
    """Ids without padding, or the `.0` of a column of floats. A blank becomes null."""
    bare = written.str.strip_chars().str.replace(r"^([0-9]{1,15})\.0+$", "${1}")
    return pl.when(bare != "").then(bare)


def normal_accounts(written: pl.Expr) -> pl.Expr:
    """Accounts as ids, also in lower case, in one Unicode form and without a leading @."""
    bare = written.str.replace_all(f"^[@{_PADDING}]+|[{_PADDING}]+$", "")
    return normal_ids(bare.str.to_lowercase().str.normalize("NFC"))


def normal_account(text: str) -> str:
    """The one spelling of an account; empty for a blank."""
    return pl.select(normal_accounts(pl.lit(text, pl.String))).item() or ""
