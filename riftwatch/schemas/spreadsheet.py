"""Text in a CSV file that a spreadsheet will not run as a formula."""

import polars as pl

# Apostrophes that already stand before such a start are guarded too, so the guard can be undone.
_RISKY = r"^'*[=+\-@\t\r\n]"
_NUMBER = r"^-?[0-9]+$"


def guarded(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before text that starts like a formula."""
    text = text.cast(pl.String)
    is_risky = text.str.contains(_RISKY) & ~text.str.contains(_NUMBER)
    return pl.when(is_risky).then(text.str.replace("^", "'")).otherwise(text)


def unguarded(text: pl.Expr) -> pl.Expr:
    """Undo `guarded`."""
    rest = text.str.strip_prefix("'")
    is_guarded = rest.str.contains(_RISKY) & ~rest.str.contains(_NUMBER)
    return pl.when(is_guarded).then(rest).otherwise(text)
