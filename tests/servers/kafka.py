from contextlib import contextmanager

import pytest

from deploy.kafka.broker import Broker, BrokerError, fetch_jars, free_port


@contextmanager
def running_kafka(folder, *, listeners=None, properties=None):
    """A broker with an `address`, which a test may `kill()` and `start()` again."""
    try:
        fetch_jars()
    except BrokerError as error:
        pytest.skip(str(error))
    # Short sessions let a test see a dead worker replaced within seconds.
    quick = {"group.min.session.timeout.ms": "1000"}
    broker = Broker(folder, free_port(), listeners=listeners, properties=quick | (properties or {}))
    broker.start()
    try:
        yield broker
    finally:
        broker.kill()
