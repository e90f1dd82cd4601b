"""A plain Faust agent that only decodes `Record`s, as Faust's documentation shows it.

python -m benchmarks.kafka_peer BROKER TOPIC COUNT prints its CPU and wall seconds for COUNT events.
"""

import asyncio
import os
import sys
import time

import faust


class Event(faust.Record):
    time: str
    source: str
    target: str
    layer: str
    topic: str | None = None
    id: str | None = None
    post: str | None = None


async def main(broker: str, topic: str, count: int) -> None:
    app = faust.App(
        f"{topic}-peer", broker=f"kafka://{broker}", web_enabled=False, topic_disable_leader=True
    )

    @app.agent(app.topic(topic, value_type=Event))
    async def decode(events):
        async for number, _ in events.enumerate():
            if number == 0:
                cpu, wall = time.process_time(), time.perf_counter()
            elif number == count:
                print(time.process_time() - cpu, time.perf_counter() - wall, flush=True)
                os._exit(0)

    await app.start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2], int(sys.argv[3])))
