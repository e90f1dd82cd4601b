import asyncio
import random

import pytest

from riftwatch.schemas.limits import MAX_VALUE_BYTES
from riftwatch.streams.kafka.storage import OwnershipLostError, own_state

LARGE = random.Random(0).randbytes(9 * MAX_VALUE_BYTES + 5)


def test_the_last_state_comes_back_whole_whatever_its_size(site):
    async def scenario():
        async with own_state(site.settings.kafka, site.topics.state, 0) as store:
            assert await store.load() is None
            for state in (b"small", LARGE, b"small again"):
                await store.save(state)
                assert await store.load() == state

    asyncio.run(scenario())


def freeze_before_commit(store):
    frozen, thawed, commit = asyncio.Event(), asyncio.Event(), store._producer.commit_transaction

    async def late_commit():
        frozen.set()
        await thawed.wait()
        await commit()

    store._producer.commit_transaction = late_commit
    return frozen, thawed


def test_a_former_owner_can_neither_finish_a_state_nor_store_another(site):
    async def scenario():
        place = site.settings.kafka, site.topics.state, 0
        async with own_state(*place) as former:
            await former.save(b"stored")
            frozen, thawed = freeze_before_commit(former)
            saving = asyncio.create_task(former.save(LARGE))
            await frozen.wait()
            async with own_state(*place) as successor:
                thawed.set()
                with pytest.raises(OwnershipLostError):
                    await saving
                assert await successor.load() == b"stored"
                await successor.save(b"newer")
                async with own_state(*place) as third:
                    with pytest.raises(OwnershipLostError):
                        await successor.save(b"stale")
                    assert await third.load() == b"newer"

    asyncio.run(scenario())
