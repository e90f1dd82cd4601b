"""What every table of the settings shares."""

from typing import Any

import msgspec

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.times import seconds


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the settings file. `riftwatch init` prints its docstring and descriptions."""

    def require(self, key: str, holds: bool, expectation: str) -> None:
        if not holds:
            raise InputError(f"`{key}` must be {expectation}, not {getattr(self, key)!r}")

    def require_durations(self, *keys: str) -> None:
        for key in keys:
            try:
                seconds(str(getattr(self, key)))
            except InputError as error:
                raise InputError(f"`{key}`: {error}") from None


def about(description: str, example: Any = None) -> msgspec.Meta:
    """Describe a setting. One whose default is None or empty needs an example."""
    return msgspec.Meta(description=description, examples=None if example is None else [example])
