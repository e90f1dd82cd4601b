"""Reaching the brokers, with either client library."""

import asyncio
import logging
import os
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from typing import Any, TypeVar

import aiokafka.errors
import kafka.errors
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from kafka import KafkaAdminClient

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.settings.servers import PASSWORD_VARIABLE, KafkaSettings

T = TypeVar("T")


class UnreachableError(InputError):
    """No broker answers, for now."""


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    """The arguments that kafka-python's and aiokafka's clients share."""
    options: dict[str, Any] = {
        "bootstrap_servers": list(settings.brokers),
        "client_id": "riftwatch",
        "security_protocol": "SSL" if settings.tls else "PLAINTEXT",
    }
    if settings.tls:
        try:
            options["ssl_context"] = ssl.create_default_context(cafile=settings.ca_file)
        except OSError as error:
            raise InputError(f"`kafka.ca_file`: {settings.ca_file}: {error.strerror}") from None
    if settings.username:
        if not (password := os.environ.get(PASSWORD_VARIABLE)):
            raise InputError(f"`kafka.username` is set: put its password in {PASSWORD_VARIABLE}")
        options["security_protocol"] = "SASL_" + options["security_protocol"]
        options["sasl_mechanism"] = settings.mechanism
        options["sasl_plain_username"] = settings.username
        options["sasl_plain_password"] = password
    return options


@contextmanager
def administering(settings: KafkaSettings) -> Iterator[KafkaAdminClient]:
    """A connected admin client. Kafka's errors leave as messages for the user."""
    brokers = ", ".join(settings.brokers)
    causes: list[Exception] = []

    def keep_cause(record: logging.LogRecord) -> bool:
        causes.extend(value for value in record.args or () if isinstance(value, Exception))
        return False

    # kafka-python logs why a connection failed, and then raises only a timeout.
    manager = logging.getLogger("kafka.net.manager")
    manager.setLevel(logging.WARNING)
    manager.addFilter(keep_cause)
    try:
        client = KafkaAdminClient(bootstrap_timeout_ms=3000, **client_options(settings))
        with closing(client):
            yield client
    except kafka.errors.KafkaError as error:
        if not error.retriable:
            raise InputError(f"Kafka at {brokers} refused a request: {error}") from None
        raise _why_unconnected(brokers, causes) from None
    finally:
        manager.removeFilter(keep_cause)


def _why_unconnected(brokers: str, causes: list[Exception]) -> InputError:
    said = " ".join(map(repr, causes))
    if "CERTIFICATE_VERIFY_FAILED" in said:
        return InputError(f"the certificate of {brokers} is not trusted: check `kafka.ca_file`")
    if "Sasl" in said:
        return InputError(
            f"Kafka at {brokers} refused the sign-in: check `kafka.username`, "
            f"`kafka.mechanism` and {PASSWORD_VARIABLE}"
        )
    # The client can see the broker hang up before it has read why.
    if "socket disconnected" in said:
        return UnreachableError(
            f"Kafka at {brokers} hung up, as if it had refused the sign-in: check `kafka.tls`, "
            f"`kafka.username` and {PASSWORD_VARIABLE}"
        )
    return UnreachableError(
        f"no Kafka broker answers at {brokers}. Start one with `make kafka`, or check `brokers`, "
        "`tls` and `username` under [kafka] in the settings."
    )


def is_passing(error: BaseException) -> bool:
    """Whether an error is the kind that an outage causes."""
    if isinstance(error, UnreachableError | TimeoutError | aiokafka.errors.KafkaTimeoutError):
        return True
    return isinstance(error, aiokafka.errors.KafkaError) and bool(error.retriable)


async def persistently(attempt: Callable[..., Awaitable[T]], *args: Any, **kwargs: Any) -> T:
    """Repeat a request until the outage is over."""
    while True:
        try:
            return await attempt(*args, **kwargs)
        except Exception as error:
            if not is_passing(error):
                raise
        await asyncio.sleep(0.5)


@asynccontextmanager
async def lone_reader(settings: KafkaSettings, **options: Any) -> AsyncIterator[AIOKafkaConsumer]:
    """A consumer outside the workers' group."""
    consumer = AIOKafkaConsumer(
        enable_auto_commit=False,
        isolation_level="read_committed",
        **{"auto_offset_reset": "earliest", "fetch_max_wait_ms": 10} | options,
        **client_options(settings),
    )
    try:
        await consumer.start()
        yield consumer
    finally:
        await stop_quietly(consumer)


async def stop_quietly(consumer: AIOKafkaConsumer) -> None:
    """In an outage `stop` can raise even CancelledError, which would hide why we are stopping."""
    stopping = asyncio.gather(consumer.stop(), return_exceptions=True)
    await asyncio.wait([stopping], timeout=2)


async def offset_range(reader: AIOKafkaConsumer, partition: TopicPartition) -> range:
    """The offsets that a partition holds."""
    first = await persistently(reader.beginning_offsets, [partition])
    end = await persistently(reader.end_offsets, [partition])
    return range(first[partition], end[partition])


async def read_range(
    reader: AIOKafkaConsumer, partition: TopicPartition, offsets: range
) -> list[ConsumerRecord]:
    """The records at these offsets, which must have been written."""
    records: list[ConsumerRecord] = []
    if offsets:
        reader.assign([partition])
        reader.seek(partition, offsets.start)
        while await reader.position(partition) < offsets.stop:
            records += (await reader.getmany(timeout_ms=100)).get(partition, [])
        reader.pause(partition)
    return [record for record in records if record.offset < offsets.stop]
