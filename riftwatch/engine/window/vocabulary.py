"""One-byte codes for the names of layers or topics."""

from collections.abc import Iterable, Sequence

import numpy as np

from riftwatch.schemas.arrays import Arrays, Int32s, Int64s, UInt8s

NO_CODE = 255
NO_ROOM = 254
DISPUTED = 253  # the topic of an event whose copies name two


class Vocabulary:
    """At most `limit` names at a time. A name gives up its code when its last event leaves.

    Names that differ only in case are one name, in the spelling that came first.
    """

    def __init__(self, limit: int, permanent: Iterable[str]) -> None:
        self.names = list(dict.fromkeys(permanent))
        self._limit = limit
        self._codes = {name.casefold(): code for code, name in enumerate(self.names)}
        self._uses = np.zeros(NO_CODE + 1, np.int64)
        self._uses[: len(self.names)] = 1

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
        self.add_uses(change * np.bincount(codes, minlength=len(self._uses)))

    def add_uses(self, by_code: Int64s) -> None:
        self._uses += by_code
        self._codes = {name: code for name, code in self._codes.items() if self._uses[code]}

    def state(self) -> Arrays:
        return {"names": np.array(self.names, str), "uses": self._uses}

    def load_state(self, state: Arrays) -> None:
        self.names, self._uses = state["names"].tolist(), state["uses"].copy()
        named = enumerate(self.names)
        self._codes = {name.casefold(): code for code, name in named if self._uses[code]}

    def _code(self, name: str) -> int:
        folded = name.casefold()
        if folded not in self._codes:
            if len(self._codes) >= self._limit:
                return NO_ROOM
            code = min(set(range(self._limit)).difference(self._codes.values()))
            self.names[code : code + 1] = [name]
            self._codes[folded] = code
        return self._codes[folded]
