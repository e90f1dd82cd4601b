"""Asking every worker, present and future, to forget accounts."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from riftwatch.engine.pseudonyms import pseudonyms
from riftwatch.schemas.batch import ABSENT
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.settings import Settings
from riftwatch.streams.cleaning import normal_account
from riftwatch.streams.kafka.registry import open_registry
from riftwatch.streams.kafka.topics import ensure_topics
from riftwatch.streams.sources import as_roster


async def forget(accounts: Sequence[str], settings: Settings) -> int:
    """Record the accounts' pseudonyms in the registry. Gives how many accounts there were."""
    written = [normal_account(account) for account in accounts if account.strip()]
    if not written:
        raise InputError("name at least one account")
    members = as_roster(None, settings).members
    goes_by_dids = bool(members) and all(member.account.startswith("did:") for member in members)
    if goes_by_dids and not all(account.startswith("did:") for account in written):
        raise InputError(
            "Bluesky's events hold DIDs, so a handle would erase nothing: give the DID"
        )
    async with open_registry(settings.kafka, ensure_topics(settings).registry) as registry:
        # With a mistyped prefix or broker, the request would seem to work and erase nothing.
        if registry.fingerprint is None:
            raise InputError(
                f"no worker has ever run on the {settings.kafka.prefix}.* topics: "
                "give the settings that the workers use"
            )
        hashes = pseudonyms(pl.Series(written, dtype=pl.String), await registry.agree_on_key())
        hashes = np.unique(hashes[hashes != ABSENT])
        await registry.forget(hashes)
    return len(hashes)
