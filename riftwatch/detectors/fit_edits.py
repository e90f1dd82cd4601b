"""Changes to a finished fit that need no new one."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from riftwatch.detectors.camps.keeping import Kept
from riftwatch.detectors.camps.names import alike, carry, named
from riftwatch.detectors.matching import places_in
from riftwatch.detectors.subsets import on_one_table
from riftwatch.detectors.topic_fit import TopicFit, packed_labels
from riftwatch.schemas.arrays import UInt64s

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
        labels=packed_labels(1 - fit.camp, fit.elite),
        known=fit.known.exchanged(),
        links=fit.links[np.ix_(_OTHER_CAMPS_GROUPS, _OTHER_CAMPS_GROUPS)],
        sizes=fit.sizes[_OTHER_CAMPS_GROUPS],
    )


def without(fits: Mapping[str, TopicFit], accounts: UInt64s) -> dict[str, TopicFit]:
    """The fits, with no trace of these accounts. Their totals stand until the next fit."""
    edited = [_unlabelled(fit, accounts) for fit in fits.values()]
    subsets = on_one_table([fit.members for fit in edited], fresh=True)
    return {
        topic: replace(fit, members=members)
        for topic, fit, members in zip(fits, edited, subsets, strict=True)
    }


def _unlabelled(fit: TopicFit, accounts: UInt64s) -> TopicFit:
    known, labelled = fit.known, fit.accounts
    stays = ~np.isin(labelled, accounts)
    present = known.present(labelled, 0).select(stays)
    absent = known.absent.select(~np.isin(known.absent.accounts, accounts))
    return replace(
        fit,
        members=fit.members.only(stays),
        labels=packed_labels(fit.camp[stays], fit.elite[stays]),
        rival=fit.rival[stays] if len(fit.rival) else fit.rival,
        known=Kept.of(present, absent, len(absent.accounts), known.settled_at),
    )
