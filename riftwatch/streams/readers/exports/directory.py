"""One name for each account, of the several that exports give it."""

from collections import deque
from collections.abc import Iterable
from itertools import chain

import polars as pl

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.roster import Roster
from riftwatch.streams.readers.exports.platforms import DISPLAY_NAME, Platform
from riftwatch.streams.readers.exports.posts import LocalHandle, looked_up

_ID, _HANDLE = pl.col("account"), pl.col("handle")
_DIGITS = "^[0-9]+$"
# An id such as 9.06e+17 has been rounded, and is shared by many people.
_ROUNDED = r"^[0-9]+[.,]|^[0-9]e\+"
_AMBIGUOUS = ""


class Directory:
    """The accounts of one platform. Each gets the roster's name if it is listed, by id or handle.

    Frames of accounts have the columns `account` and `handle`, in lower case. A Mastodon name
    without its server looks like one from X, and yields to the same name in the directory `x`.
    """

    def __init__(
        self, platform: Platform, roster: Roster, by_handle: bool, x: "Directory | None" = None
    ) -> None:
        for repeated in roster.repeated_names if platform.prefix else ():
            if repeated.startswith(platform.prefix):
                raise InputError(
                    f"the roster has {repeated.removeprefix(platform.prefix)!r} on {platform.name} "
                    "and on another platform. To count an account on each, "
                    'set platform = "platform" under [inputs.roster_columns], '
                    f"or write this one as {repeated}"
                )
        self._platform, self._by_handle, self._x = platform, by_handle, x
        self._parties = {member.account: member.party for member in roster.members}
        elsewhere = dict(roster.platform_names) if platform.name else {}
        self._roster_names = {
            name: listed
            for listed in sorted(self._parties)
            if (name := platform.own_name(elsewhere.get(listed, listed)))
        }
        # A stranger here may have the name of a roster's account on another platform.
        self._namesakes = {} if platform.prefix else {n: f"{platform.name}:{n}" for n in elsewhere}
        is_id = (name.isdigit() or name.startswith("did:") for name in self._roster_names)
        self._needs_handles = by_handle or not all(is_id)
        self._listed: dict[str, str] = {}  # the roster's name, by id
        self._ids: dict[str, str] = {}
        self._handles: dict[str, str] = {}
        self._lone_ids: set[str] = set()
        self._lone_handles: set[str] = set()

    @property
    def handles(self) -> Iterable[str]:
        return chain(self._ids, self._lone_handles)

    def learn(self, accounts: pl.DataFrame, local_handles: Iterable[LocalHandle]) -> None:
        """Pair ids with handles, since an export often gives only one of them elsewhere."""
        accounts = accounts.filter(accounts.hash_rows().is_first_distinct())
        self._lone_ids.update(accounts.filter(_HANDLE.is_null())["account"].drop_nulls().to_list())
        self._lone_handles.update(accounts.filter(_ID.is_null())["handle"].drop_nulls().to_list())
        pairs = accounts.drop_nulls().filter(~_ID.str.contains(_ROUNDED))
        is_display_name = _HANDLE.str.starts_with(DISPLAY_NAME)
        for number, name in pairs.filter(is_display_name).iter_rows():
            if self._ids.setdefault(name, number) != number:
                self._ids[name] = _AMBIGUOUS
        numbers, handles = (column.to_list() for column in pairs.filter(~is_display_name))
        deque(map(self._ids.setdefault, handles, numbers), maxlen=0)
        deque(map(self._handles.setdefault, numbers, handles), maxlen=0)
        listed = pairs.filter(self._in_roster(pairs["handle"]).is_not_null())
        for number, handle in listed.filter(~_HANDLE.str.contains(_DIGITS)).iter_rows():
            self._list(number, self._roster_names[handle])
        for local in local_handles:
            account, name = local.account, self._roster_names.get(local.handle.lower())
            if (
                name
                and not name.isdigit()
                and str(account.handle).lower() not in self._roster_names
            ):
                self._list(str(account.id), name)

    def names(self, accounts: pl.DataFrame) -> pl.DataFrame:
        """Add each account's `name`, and `may_change` if a later file could change that."""
        given_id, given_handle = accounts["account"], accounts["handle"]
        lone_id = given_id.set(given_handle.is_not_null(), None)
        lone_handle = given_handle.set(given_id.is_not_null(), None)
        number = given_id.fill_null(looked_up(lone_handle, self._ids).replace(_AMBIGUOUS, None))
        handle = given_handle.fill_null(looked_up(lone_id, self._handles))
        # The prefix keeps a handle of only digits from being taken for an id.
        marked = handle
        if handle.str.contains(_DIGITS).any():
            marked = handle.str.replace(_DIGITS, "handle:${0}")
        listed = (
            self._in_roster(number)
            .fill_null(looked_up(number, self._listed))
            .fill_null(self._in_roster(marked))
        )
        own = number.fill_null(marked)
        if self._by_handle:
            own = marked.set(marked.str.starts_with(DISPLAY_NAME), None).fill_null(own)
        if self._namesakes:
            own = looked_up(own, self._namesakes).fill_null(own)
        names = listed.fill_null(self._platform.prefixed(own))
        may_change = (given_id.is_null() & handle.is_not_null()) & (
            number.is_null() | handle.str.starts_with(DISPLAY_NAME)
        )
        if self._needs_handles:
            may_change |= number.is_not_null() & handle.is_null()
        if self._x:
            is_bare = ~names.str.contains("[@:]").fill_null(True)
            taken = [name for name in names.filter(is_bare).unique() if self._x._knows(name)]
            apart = own.str.replace("^([^@]+)$", self._platform.name + ":${1}")
            names = apart.zip_with(names.is_in(taken).fill_null(False), names)
            may_change |= is_bare
        return accounts.with_columns(name=names, may_change=may_change)

    def _in_roster(self, names: pl.Series) -> pl.Series:
        return looked_up(names, self._roster_names)

    def _knows(self, name: str) -> bool:
        known = self._ids, self._handles, self._lone_ids, self._lone_handles
        return any(name in each for each in known)

    def _list(self, number: str, listed: str) -> None:
        first = self._listed.setdefault(number, self._roster_names.get(number, listed))
        if self._parties[first] != self._parties[listed]:
            raise InputError(
                f"{first!r} and {listed!r} are one account, which the roster has under two "
                "parties: keep one"
            )
