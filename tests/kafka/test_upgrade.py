import asyncio
import time
from base64 import b64decode

import msgspec
from aiokafka import AIOKafkaProducer

from tests.servers import eventually
from tests.servers.site import results
from tests.stored import release


def as_if_read_today(entry):
    """An election whose log is weeks old is deleted, so only the wall clock's time is changed."""
    fields = msgspec.msgpack.decode(entry[4:])
    fields[3] = time.time()
    return entry[:4] + msgspec.msgpack.encode(fields)


async def write_the_releases_records(site):
    async with AIOKafkaProducer(bootstrap_servers=site.settings.kafka.brokers[0]) as producer:
        for name in ("registry", "state", "log"):
            for record in release.KAFKA[name]:
                value, key = b64decode(record["value"]), record["key"] and record["key"].encode()
                headers = [(header, text.encode()) for header, text in record["headers"].items()]
                value = as_if_read_today(value) if name == "log" else value
                topic = getattr(site.topics, name).name
                await producer.send_and_wait(topic, value, key, 0, headers=headers)


def test_a_worker_goes_on_from_the_releases_topics_with_its_open_alert(site):
    (roster := site.folder / "roster.csv").write_bytes(release.ROSTER)
    site.configure(roster=roster, **release.KAFKA["settings"])
    assert site.topics
    asyncio.run(write_the_releases_records(site))
    worker = site.start_worker(RIFTWATCH_KEY=release.KEY.decode())

    def compare():
        scraped = results(worker.scrape(), "default", *release.COMPARED)
        assert release.as_released(scraped) == release.shown("shown")

    eventually(compare)
    assert worker.value("alerts_open", election="default", kind="mass_amplification") == 1
    stranger = site.run("forget", "ann", RIFTWATCH_KEY="quite another long key")
    assert "written with another pseudonym key" in stranger.stderr
