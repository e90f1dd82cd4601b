"""A live monitor of political polarization for election observers."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from riftwatch.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # The API loads on first use, because numba and polars would slow every command's start.
        if name.startswith("_") and name != "__all__":
            raise AttributeError(name)
        return getattr(import_module("riftwatch.api"), name)
