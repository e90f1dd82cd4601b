"""A camp's name, from the parties of the roster accounts in it."""

from collections.abc import Mapping

SHOWN_PARTIES = 5  # A camp's largest parties, whose shares stand beside its name.

_FEWEST_ACCOUNTS = 3
_NEARLY_ALL, _MOST = 9 / 10, 2 / 3
# How many parties, the least share that they hold together, and the name. The first to fit is used.
_NAMES = (
    (1, _NEARLY_ALL, "{}"),
    (1, _MOST, "mostly {}"),
    (2, _NEARLY_ALL, "{}"),
    (3, _NEARLY_ALL, "{}"),
    (2, _MOST, "mostly {}"),
    (3, _MOST, "mostly {}"),
)


def name_of(accounts_by_party: Mapping[str, float], total: float) -> str | None:
    """Name a camp of `total` aligned accounts. None if it has too few, or too many parties.

    The name is a metric's label. So it holds no share, and its parties are in alphabetical order,
    which stays the same when one overtakes another.

    >>> name_of({"R": 255, "D": 100}, 355), name_of({"D": 109}, 109)
    ('mostly R', 'D')
    """
    if total < _FEWEST_ACCOUNTS:
        return None
    ranked = sorted(accounts_by_party, key=lambda party: -accounts_by_party[party])
    sizes = [accounts_by_party[party] for party in ranked]
    for count, least, form in _NAMES:
        is_tied = count < len(sizes) and sizes[count] == sizes[count - 1]
        if sum(sizes[:count]) / total >= least and not is_tied:
            return form.format(" + ".join(sorted(ranked[:count], key=str.casefold)))
    return None
