"""One-byte codes for the names of layers or topics."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from riftwatch.schemas.arrays import Int32s, Int64s, UInt8s

NO_CODE = 255
NO_ROOM = 254
DISPUTED = 253  # the topic of an event whose copies name two


@dataclass(eq=False)
class Vocabulary:
    """At most `limit` names at a time. A name gives up its code when its last event leaves.

    Names that differ only in case are one name, in the spelling that came first.
    """

    limit: int
    names: list[str]  # by code
    uses: Int64s  # The events that have each code, and one more for a permanent name.

    @classmethod
    def of(cls, limit: int, permanent: Iterable[str]) -> "Vocabulary":
        names = list(dict.fromkeys(permanent))
        return cls(limit, names, (np.arange(NO_CODE + 1) < len(names)).astype(np.int64))

    def __post_init__(self) -> None:
        named = enumerate(self.names)
        self._codes = {name.casefold(): code for code, name in named if self.uses[code]}

    def encode(self, names: Sequence[str], indices: Int32s) -> UInt8s:
        """The code of each names[index]: NO_CODE for index -1, NO_ROOM past the limit."""
        codes = np.full(len(names) + 1, NO_CODE, np.uint8)
        frequency = np.bincount(indices + 1, minlength=len(names) + 1)[1:]
        used = np.flatnonzero(frequency)
        # If room runs out, it is the rarest names that go without.
        for index in used[np.argsort(-frequency[used], kind="stable")].tolist():
            codes[index] = self._code(names[index])
        return codes[indices]

    def count(self, codes: UInt8s, change: int) -> None:
        """Note that events with these codes were stored (+1) or discarded (-1)."""
        self.add_uses(change * np.bincount(codes, minlength=len(self.uses)))

    def add_uses(self, by_code: Int64s) -> None:
        self.uses += by_code
        self._codes = {name: code for name, code in self._codes.items() if self.uses[code]}

    def _code(self, name: str) -> int:
        folded = name.casefold()
        if folded not in self._codes:
            if len(self._codes) >= self.limit:
                return NO_ROOM
            code = min(set(range(self.limit)).difference(self._codes.values()))
            self.names[code : code + 1] = [name]
            self._codes[folded] = code
        return self._codes[folded]
