import json
import time
from contextlib import closing

from kafka import KafkaConsumer, TopicPartition

from riftwatch import Monitor
from riftwatch.schemas.settings.text import load_settings
from riftwatch.streams.readers.json_events import decode_events
from tests.bluesky.feed import busy_feed, kept, standing
from tests.bluesky.process import as_tuple, event_files, written
from tests.servers.jetstream import Jetstream
from tests.servers.kafka import running_kafka


def test_events_reach_kafka_and_those_that_a_dead_broker_missed_are_fetched_again(
    mission, tmp_path
):
    with mission.config.open("a", encoding="utf-8") as config:
        config.write('election = "north"\nkafka.partitions = 2\n')
    feed = busy_feed(2000)
    early = kept(feed[:1000])
    with running_kafka(tmp_path / "kafka") as broker, Jetstream(feed[:1000]) as server:
        process = mission.start(server.url(2), "--kafka", "--broker", broker.address)
        mission.wait_until(lambda: "Connected" in mission.log)
        mission.wait_until(lambda: len(on_topic(broker)) >= len(early))
        messages = on_topic(broker)
        broker.kill()
        server.add(feed[1000:])
        time.sleep(1)  # so that the stop, as a rule, finds it waiting for the broker
        process.terminate()
        assert process.wait(60) == 0
        assert event_files(mission.out) == []

        mission.start(server.url(2))
        mission.wait_until(lambda: set(written(mission.out)) | set(early) == set(kept(feed)))

    assert "Traceback" not in mission.log
    assert {as_tuple(json.loads(message)) for message in messages} == set(early)
    assert {json.loads(message)["election"] for message in messages} == {"north"}
    monitor = Monitor(load_settings(mission.config))
    assert monitor.add_frame(decode_events(messages, range(len(messages)))).is_empty()
    monitor.advance(feed.time_us // 10**6)
    counts = monitor.snapshot().select("window_events")
    assert sum(sample.value for sample in counts) == len(standing(early))


def on_topic(broker):
    partitions = [TopicPartition("riftwatch.events", number) for number in range(2)]
    with closing(KafkaConsumer(bootstrap_servers=broker.address, fetch_max_wait_ms=10)) as reader:
        reader.assign(partitions)
        reader.seek_to_beginning()
        size, messages = sum(reader.end_offsets(partitions).values()), []
        while len(messages) < size:
            messages += [record.value for some in reader.poll(100).values() for record in some]
    return messages
