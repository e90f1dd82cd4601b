"""What the chaos run must show, during it and at its end."""

import json
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
from msgspec.structs import replace

from benchmarks.chaos_input import KEY, Traffic, Truth
from riftwatch import Monitor, Replay, Snapshot
from riftwatch.detectors.alerts.reposts import HISTORY_DAYS
from riftwatch.engine.state import State
from riftwatch.schemas.alerts import SHIFT
from riftwatch.schemas.times import DAY, HOUR
from riftwatch.streams.live.checkpoints import Checkpoint
from riftwatch.streams.simulator import PlantedCampaign
from tests.servers import eventually
from tests.servers.site import Worker, expected, results

if TYPE_CHECKING:
    from benchmarks.chaos import Fleet

COMPARED = ("window_events", "party_modularity", "party_links")
_SECONDS_TO_SETTLE = 240

Raised = tuple[str, int]  # an alert's topic or "", and the event time at which it was raised


class Witness:
    """Scrapes every worker all the time, as Prometheus would."""

    def __init__(self, fleet: "Fleet") -> None:
        self.alerts: dict[tuple[str, str], Raised] = {}  # by election and alert id
        self.faults: set[str] = set()
        self.owners: dict[str, int] = {}
        self._newest: dict[str, float] = {}
        self._fleet = fleet
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_) -> None:
        self._done.set()
        self._thread.join()

    @property
    def is_watching(self) -> bool:
        return self._thread.is_alive()

    def wait_for_an_owner(self) -> int:
        def find():
            owners = self.owners
            assert owners, "no worker shows an election"
            return min(owners.values())

        return eventually(find, _SECONDS_TO_SETTLE)

    def _watch(self) -> None:
        while not self._done.wait(0.3):
            owners: dict[str, int] = {}
            workers = list(self._fleet.workers)
            for number, worker in enumerate(workers):
                for election in self._look(worker):
                    # Looking again at the first tells two owners from a quick handover.
                    if election in owners and election in self._look(workers[owners[election]]):
                        self.faults.add(f"{election}: two workers showed it at once")
                    owners[election] = number
            self.owners = owners

    def _look(self, worker: Worker) -> set[str]:
        scraped = {}
        if worker is not self._fleet.frozen and "Metrics:" in worker.log:
            with suppress(AssertionError, RuntimeError):  # it has just been killed
                scraped = worker.scrape()
        shown = set()
        for (name, pairs), value in scraped.items():
            labels = dict(pairs)
            if name == "event_time_seconds":
                shown.add(labels["election"])
            elif name == "last_event_time_seconds":
                if value < self._newest.setdefault(labels["election"], value):
                    self.faults.add(f"{labels['election']}: its results went back in time")
                self._newest[labels["election"]] = value
            elif name == "window_complete" and not value:
                self.faults.add(f"{labels['election']}: its window was called incomplete")
            elif name == "alert_raised_seconds" and labels["kind"] != SHIFT:
                raised = labels.get("topic", ""), int(value)
                self.alerts[labels["election"], labels["alert_id"]] = raised
        return shown


def faults_at_the_end(fleet: "Fleet", witness: Witness, traffic: Traffic) -> list[str]:
    faults = []
    for name, truth in traffic.elections.items():
        settings = replace(fleet.site.settings, election=name)
        replay = Replay(truth.events, roster=truth.roster, settings=settings, key=KEY.encode())
        *_, last = replay
        compare = partial(_compare, fleet, witness, name, replay.monitor, last)
        try:
            stored = eventually(compare, _SECONDS_TO_SETTLE)
        except AssertionError as error:
            faults.append(f"{name}: {error}")
        else:
            faults += (f"{name}: {it}" for it in _alert_faults(witness, stored, truth, last))
    if (letters := {record.value for record in fleet.site.records("dead-letters")}) != traffic.junk:
        faults.append(
            f"dead letters differ from the junk in {len(letters ^ traffic.junk)} messages"
        )
    faults += [f"a worker has ended:\n{it.log}" for it in fleet.workers if it.process.poll()]
    faults += [] if witness.is_watching else ["the witness failed, so nothing is proved"]
    return faults + sorted(witness.faults)


def _compare(
    fleet: "Fleet", witness: Witness, name: str, replayed: Monitor, last: Snapshot
) -> Monitor:
    time.sleep(1)
    owner = witness.owners.get(name)
    assert owner is not None, "no worker shows it"
    found = results(fleet.workers[owner].scrape(), name, *COMPARED)
    wanted = expected(last, *COMPARED)
    assert found.keys() == wanted.keys(), f"the series are {sorted(found)}"
    for key, value in wanted.items():
        assert abs(found[key] - value) <= 1e-12, f"{key} is {found[key]}, not {value}"
    state = _checkpoint(fleet, owner, name)
    assert state.progress.watermark > state.progress.newest, "the last events are not judged"
    stored = Monitor(replayed.settings, key=KEY.encode())
    stored.take_over(state)
    assert _graphs(stored) == _graphs(replayed), "the topic graphs differ"
    return stored


def _checkpoint(fleet: "Fleet", owner: int, name: str) -> State:
    """The owner's whole window, which /metrics shows only in sum."""
    site = fleet.site
    settings = replace(
        site.settings,
        kafka=replace(site.settings.kafka, checkpoints=fleet.disk(owner) / "riftwatch"),
    )
    claims = [json.loads(record.value).get("election") for record in site.records("registry")]
    partition = list(dict.fromkeys(filter(None, claims))).index(name)
    state = Checkpoint(settings, KEY.encode(), site.topics.log.id, partition).load()
    assert state, "its owner has no checkpoint"
    return state


def _graphs(monitor: Monitor) -> dict[str, set[tuple[int, int]]]:
    links = monitor.view().links
    ends = {topic: np.divmod(links.pairs_of(topic), 1 << 32) for topic in links.topics}
    return {
        topic: set(map(tuple, links.table[np.column_stack(both)].tolist()))
        for topic, both in ends.items()
    }


def _alert_faults(witness: Witness, stored: Monitor, truth: Truth, last: Snapshot) -> Iterator[str]:
    """The run is so fast that an alert can leave /metrics unseen, so the stored ones count too."""
    election, replayed = stored.settings.election, _raised(last)
    seen = {alert: each for (of, alert), each in witness.alerts.copy().items() if of == election}
    raised = seen | _raised(stored.snapshot())
    for campaign in truth.campaigns:
        if (count := _count(raised.values(), campaign)) != 1:
            yield f"{campaign} was alerted {count} times"
        if campaign is truth.campaigns[-1] and not _count(seen.values(), campaign):
            yield f"{campaign} never showed on /metrics"
    for alert in sorted(raised.keys() - replayed.keys()):
        yield f"the alert {alert} on {raised[alert][0]} is not in the replay"
    for alert in sorted(replayed.keys() - raised.keys()):
        if replayed[alert][1] > last.time - HISTORY_DAYS * DAY:  # A worker drops older ones.
            yield f"the replay's alert {alert} on {replayed[alert][0]} was never raised"


def _raised(snapshot: Snapshot) -> dict[str, Raised]:
    alerts = (alert for alert in snapshot.alerts if alert.kind != SHIFT)
    return {alert.id: (alert.topic or "", int(alert.time.timestamp())) for alert in alerts}


def _count(alerts: Iterable[Raised], campaign: PlantedCampaign) -> int:
    """Only the alert of a campaign that multiplies a camp's flow has to name the topic."""
    return sum(
        campaign.start <= raised <= campaign.end + HOUR
        for topic, raised in alerts
        if topic == campaign.topic or not campaign.factor
    )
