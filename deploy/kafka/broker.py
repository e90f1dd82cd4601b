"""One Apache Kafka broker in KRaft mode on loopback, for trying Riftwatch and for its tests.

python deploy/kafka/broker.py           run it on 127.0.0.1:9092 until Ctrl-C
python deploy/kafka/broker.py --fetch   only download its jars
"""

import argparse
import base64
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parents[1] / ".tools" / "kafka"
JARS = TOOLS / "jars"
HOST = "127.0.0.1"
NEEDS = "Java 17 or later and Maven (on Debian: apt install default-jre-headless maven)"


class BrokerError(Exception):
    """The broker cannot start. The message says why."""


def fetch_jars() -> None:
    """Download the jars that pom.xml lists, unless they are here already."""
    if not shutil.which("java") or not (JARS.is_dir() or shutil.which("mvn")):
        raise BrokerError(f"Kafka needs {NEEDS}")
    if JARS.is_dir():
        return
    TOOLS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=TOOLS) as scratch:
        partial = Path(scratch, "jars")
        command = ["mvn", "-q", "-B", "-f", str(HERE / "pom.xml"), "dependency:copy-dependencies"]
        command += ["-DincludeScope=runtime", f"-DoutputDirectory={partial}"]
        _run(command, "Maven could not fetch Kafka")
        if not JARS.is_dir():  # another test process may have been quicker
            partial.rename(JARS)


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _run(command: Sequence[str], failure: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise BrokerError(f"{failure}:\n{done.stdout}{done.stderr}")


class Broker:
    """Keeps its data in `folder`, so that it can be stopped and started again."""

    def __init__(
        self,
        folder: Path,
        port: int,
        *,
        listeners: Mapping[str, int] | None = None,  # further ports, by security protocol
        properties: Mapping[str, str] | None = None,
    ) -> None:
        self.folder = folder
        self.port = port
        self.address = f"{HOST}:{port}"
        self.log = folder / "broker.log"
        self._listeners = {"PLAINTEXT": port, **(listeners or {})}
        self._properties = properties or {}
        self._controller = free_port()

    def start(self) -> None:
        if _answers(self.port):
            raise BrokerError(f"{self.address} is taken. Is a broker running already?")
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        config = self.folder / "server.properties"
        lines = (f"{key}={value}\n" for key, value in self._config().items())
        config.write_text("".join(lines), encoding="utf-8")
        if not (self.folder / "data" / "meta.properties").exists():
            cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
            command = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster}"]
            _run(self._java(*command, "-c", str(config)), "Kafka could not format its storage")
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._java("kafka.Kafka", str(config)), stdout=log, stderr=log
            )
        deadline = time.monotonic() + 120
        while not _answers(self.port):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise BrokerError(f"Kafka did not start: see {self.log}")
            time.sleep(0.1)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def _java(self, *arguments: str) -> list[str]:
        small = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        return ["java", *small, "-Dlog4j2.level=WARN", "-cp", f"{JARS}/*", *arguments]

    def _config(self) -> dict[str, str]:
        listeners = ",".join(f"{name}://{HOST}:{port}" for name, port in self._listeners.items())
        protocols = ",".join(f"{name}:{name}" for name in self._listeners)
        return {
            "process.roles": "broker,controller",
            "node.id": "1",
            "controller.quorum.voters": f"1@{HOST}:{self._controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{HOST}:{self._controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": f"{protocols},CONTROLLER:PLAINTEXT",
            "log.dirs": (self.folder / "data").as_posix(),
            "auto.create.topics.enable": "false",
            "offsets.topic.num.partitions": "1",
            "offsets.topic.replication.factor": "1",
            "transaction.state.log.num.partitions": "1",
            "transaction.state.log.replication.factor": "1",
            "transaction.state.log.min.isr": "1",
            "group.initial.rebalance.delay.ms": "0",
            "log.cleaner.dedupe.buffer.size": str(8 * 2**20),
            **self._properties,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description="Run a local Kafka broker until Ctrl-C.")
    parser.add_argument("--fetch", action="store_true", help="only download the jars")
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--data", type=Path, default=TOOLS / "broker", help="where topics are kept")
    options = parser.parse_args()
    fetch_jars()
    if options.fetch:
        return
    broker = Broker(options.data.resolve(), options.port)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Starting Kafka...", flush=True)
    broker.start()
    print(f"Kafka is on {broker.address}, with its data in {broker.folder}.", flush=True)
    print("Run `riftwatch worker` in another terminal. Ctrl-C stops Kafka.", flush=True)
    try:
        broker.process.wait()
        raise BrokerError(f"Kafka stopped: see {broker.log}")
    finally:
        broker.stop()


if __name__ == "__main__":
    try:
        main()
    except BrokerError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass
