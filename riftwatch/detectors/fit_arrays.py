"""Fits as plain arrays, which can be stored without pickle."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from riftwatch.detectors.accounts import Subset, on_one_table
from riftwatch.detectors.camps.fit import TopicFit
from riftwatch.detectors.camps.names import KnownAccounts, PackedAccounts
from riftwatch.schemas.arrays import Arrays, nest, unnest


def fits_as_arrays(fits: Mapping[str, TopicFit]) -> Arrays:
    arrays: Arrays = {"topics": np.array(list(fits), str)}
    subsets = on_one_table([fit.members for fit in fits.values()])
    for number, (fit, members) in enumerate(zip(fits.values(), subsets, strict=True)):
        arrays["table"] = members.table
        own = _arrays(vars(fit) | {"members": members.bits})
        own |= nest("known", _arrays(fit.known._asdict()))
        own |= nest("absent", fit.known.absent._asdict())
        arrays |= nest(str(number), own)
    return arrays


def fits_from_arrays(arrays: Arrays) -> dict[str, TopicFit]:
    fits = {}
    for number, topic in enumerate(arrays["topics"].tolist()):
        own = {name: a if a.ndim else a.item() for name, a in unnest(str(number), arrays).items()}
        values: dict[str, Any] = {field.name: own.get(field.name) for field in fields(TopicFit)}
        values["members"] = Subset(arrays["table"], own["members"])
        known: dict[str, Any] = unnest("known", own)
        values["known"] = PackedAccounts(**known, absent=KnownAccounts(**unnest("absent", own)))
        fits[topic] = TopicFit(**values)
    return fits


def _arrays(values: Mapping[str, Any]) -> Arrays:
    return {
        name: np.asarray(value)
        for name, value in values.items()
        if value is not None and not isinstance(value, tuple)
    }
