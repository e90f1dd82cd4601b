"""Changes to a finished fit that need no new one."""

from dataclasses import fields, replace

import numpy as np

from riftwatch.detectors.camps.names import UNKNOWN, alike, carry, named
from riftwatch.detectors.matching import places_in
from riftwatch.detectors.topic_fit import TopicFit
from riftwatch.schemas.arrays import Arrays, UInt64s

_OTHER_CAMPS_GROUPS = [2, 3, 0, 1]


def named_like(fit: TopicFit, model: TopicFit) -> TopicFit:
    """`fit`, with A and B exchanged if `model` has much the same camps under opposite names."""
    if fit.camps < 2 or model.camps < 2:
        return fit
    known = carry(model.camp, places_in(model.accounts, fit.accounts))
    if not alike(fit.camp, known) or np.array_equal(named(fit.camp, known), fit.camp):
        return fit
    return replace(
        fit,
        camp=1 - fit.camp,
        known_camp=np.where(fit.known_camp == UNKNOWN, fit.known_camp, 1 - fit.known_camp),
        links=fit.links[np.ix_(_OTHER_CAMPS_GROUPS, _OTHER_CAMPS_GROUPS)],
        sizes=fit.sizes[_OTHER_CAMPS_GROUPS],
    )


def without(fit: TopicFit, accounts: UInt64s) -> TopicFit:
    """`fit`, with no label for these accounts. Its totals stand until the next fit."""
    stays, stays_known = ~np.isin(fit.accounts, accounts), ~np.isin(fit.known_accounts, accounts)
    remembered = {
        name: column[stays_known] for name, column in vars(fit).items() if name.startswith("known_")
    }
    return replace(
        fit,
        accounts=fit.accounts[stays],
        camp=fit.camp[stays],
        elite=fit.elite[stays],
        rival=fit.rival[stays] if len(fit.rival) else fit.rival,
        **remembered,
    )


def fit_as_arrays(fit: TopicFit) -> Arrays:
    return {name: np.asarray(value) for name, value in vars(fit).items() if value is not None}


def fit_from_arrays(arrays: Arrays) -> TopicFit:
    values = {name: array if array.ndim else array.item() for name, array in arrays.items()}
    return TopicFit(**{field.name: None for field in fields(TopicFit)} | values)  # type: ignore[arg-type]
