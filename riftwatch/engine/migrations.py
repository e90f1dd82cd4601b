"""The steps that bring stored state from each version to the next.

A step takes the fields as dicts, lists and arrays, and returns the next version's. It must not use
the classes of the state, which describe only the newest version.
"""

from collections.abc import Callable
from hashlib import blake2b
from typing import Any

import msgspec
import numpy as np
from numpy.lib.recfunctions import append_fields

from riftwatch.schemas.arrays import Records, UInt32s
from riftwatch.schemas.batch import EVENT
from riftwatch.schemas.events import layer_name
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.times import DAY, seconds

Fields = dict[str, Any]

# These are the keys that each table of the settings had in version 1, in their order.
_SETTINGS_OF_1 = {
    "inputs": "date_order accounts columns roster_columns parties",
    "camps": "enabled layer min_share patience refit_every",
    "alerts": "false_alerts_per_topic_week",
    "analyses": "enabled live_every live_most_events replay_every largest_parties languages "
    "stop_words positions",
    "report": "time_zone calendar",
    "bluesky": "jetstream resolver silence memory",
}


def _from_1(arrays: Fields, settings: Settings) -> Fields:
    """Version 1 was arrays under paths such as `fits/daily/0/labels`, some holding MessagePack."""
    stored: Fields = {}
    for path, array in arrays.items():
        *parents, name = path.split("/")
        parent = stored
        for each in parents:
            parent = parent.setdefault(each, {})
        parent[name] = array if array.ndim and array.dtype.kind != "U" else array.tolist()
    is_checkpoint = "monitor" in stored
    monitor = stored["monitor"] if is_checkpoint else stored
    fits, watch = monitor["fits"], monitor["watch"]
    _, alerts = msgspec.msgpack.decode(watch["memory"] if is_checkpoint else watch)
    state = {
        "forgotten": monitor["forgotten"],
        "fits": {
            "daily": _fits_from_1(fits["daily"]),
            "provisional": _fits_from_1(fits["provisional"]),
            "changed_at": dict(
                zip(fits["changed_topics"], fits["changed_at"].tolist(), strict=True)
            ),
        },
        "alerts": _alerts_from_1(alerts, monitor["last_midnight"]),
        **dict.fromkeys(("window", "history", "progress")),
        "origin": "",
    }
    # A checkpoint that was made under other settings is left without an origin, and so unused.
    if is_checkpoint and stored["origin"].endswith(_digest_of_1(settings)):
        _, log_id, key, _ = stored["origin"].split()
        position, has_skipped, progress = msgspec.json.decode(stored["place"])
        progress["watermark"] = progress.pop("settled")
        progress["inputs"] = {int(number): each for number, each in progress["inputs"].items()}
        for each in progress["inputs"].values():
            each["watermark"] = each.pop("promise")
        state |= {
            "window": _window_from_1(monitor["window"], settings),
            "history": _history_from_1(watch),
            "progress": progress | {"position": position, "has_skipped": has_skipped},
            "origin": f"{log_id} {key} {settings.digest()}",
        }
    return state


def _fits_from_1(stored: Fields) -> Fields:
    # Version 1 left out the fields that were None. Only these could be.
    unset = ("camp_evidence", "adopted_at", "published_at", "rival_since", "searched_at")
    fits = {}
    for number, topic in enumerate(stored["topics"]):
        fit = fits[topic] = dict.fromkeys(unset) | stored[str(number)]
        absent = _listed(fit.pop("absent"), "accounts camp former_camp first_seen last_seen")
        fit["known"] = [*_listed(fit["known"], "camps settled_at newcomers first_seen"), absent]
        fit["members"] = [stored["table"], fit["members"]]
    return fits


def _alerts_from_1(stored: Fields, last_midnight: int) -> Fields:
    elite = [("account", "<u8"), ("camp", "i1"), ("is_voice", "?")]
    for labels in stored["labels"].values():
        labels["elite"] = np.frombuffer(labels.pop("packed_elite"), elite)
    for episode in stored["shifts"]["episodes"]:
        episode["closed_at"] = episode.pop("closed")
    return {
        "watermark": stored["settled"],
        "last_midnight": last_midnight,
        "spikes": {"episodes": stored["episodes"], "labels": stored["labels"]},
        "shifts": stored["shifts"],
    }


def _window_from_1(stored: Fields, settings: Settings) -> Fields:
    (end, since), camps = stored["clock"].tolist(), settings.camps
    layers = stored["layers"]["names"]
    return {
        "length": seconds(settings.window),
        "layer_codes": stored["layers"] | {"limit": 32},
        "topic_codes": stored["topics"] | {"limit": 100},
        "topic_layer": list(map(layer_name, layers)).index(layer_name(camps.layer))
        if camps.enabled
        else None,
        "end": end,
        "since": None if since < 0 else since,
        **{name: stored[name] for name in ("accounts", "members", "ledger")},
        "entering": {"by_block": stored["waiting"]["earliest"]},
        "leaving": {"by_block": stored["held"]["earliest"]},
        "graph": {name: stored[name] for name in ("events", "single_pairs")},
    }


def _history_from_1(stored: Fields) -> Fields:
    topics, post_names, count = msgspec.msgpack.decode(stored["notes"])
    buckets_a_day = 288
    by_day: dict[int, list[Any]] = {}
    for segment in (stored[str(number)] for number in range(count)):
        columns = _listed(segment, "accounts sources targets buckets posts starts")
        by_day.setdefault(int(segment["buckets"][0]) // buckets_a_day, []).append(columns)
    days = stored["waiting"]["bucket"] // buckets_a_day
    waiting = {day: [stored["waiting"][days == day]] for day in np.unique(days).tolist()}
    history = {"topics": topics, "by_day": by_day, "post_names": post_names, "waiting": waiting}
    return history | {"first_day": 0}


def _digest_of_1(settings: Settings) -> str:
    """Version 1 digested all its settings, but took the defaults for those in `fixed`."""
    fixed = msgspec.json.decode(
        '{"roster":null,"server":{"host":"127.0.0.1","port":9464},"kafka":{"brokers":'
        '["127.0.0.1:9092"],"prefix":"riftwatch","partitions":6,"raw_retention":"3d",'
        '"elections":[],"idle_after":"","takeover_after":"20s","checkpoints":null,'
        '"checkpoint_every":"10m","tls":false,"ca_file":null,"username":null,'
        '"mechanism":"SCRAM-SHA-512","rosters":{}}}'
    )
    fixed["kafka"]["idle_after"] = settings.kafka.idle_after
    tables = msgspec.to_builtins(settings, enc_hook=str) | fixed
    if not isinstance(settings.bluesky.jetstream, str):  # Version 1 had this default, and no lists.
        tables["bluesky"]["jetstream"] = "wss://jetstream1.us-east.bsky.network/subscribe"
    for table, names in _SETTINGS_OF_1.items():
        tables[table] = {name: tables[table][name] for name in names.split()}
    names = "election roster window step lateness time_zone seed topics"
    digested = {name: tables[name] for name in (*names.split(), *_SETTINGS_OF_1, "kafka", "server")}
    return blake2b(msgspec.json.encode(digested), digest_size=8).hexdigest()


def _listed(stored: Fields, names: str) -> list[Any]:
    """A named tuple is stored as a list."""
    return [stored[name] for name in names.split()]


def _from_2(state: Fields, settings: Settings) -> Fields:
    """Version 2 knew no silences, strays or sets of topics, and `share` was not yet a repost."""
    for series in state["alerts"]["shifts"]["series"].values():
        series["blind"] = [False] * len(series["values"])
    window, state["traffic"] = state["window"], None
    if window and any(layer_name(name) != name for name in window["layer_codes"]["names"]):
        # Those events are reposts now. Without an origin it is unused, and the log replaces it.
        return state | dict.fromkeys(("window", "history", "progress")) | {"origin": ""}
    if window:
        for codes in (window["layer_codes"], window["topic_codes"]):
            codes["uses"] = codes["uses"][: len(codes["names"])]
        window["topic_codes"]["limit"] = 32_000
        old = window["ledger"]["rows"]
        columns = [(name, "<i2" if name == "topic" else kind) for name, kind in old.dtype.descr]
        rows = window["ledger"]["rows"] = old.astype(columns)
        rows["topic"][rows["topic"] >= len(window["topic_codes"]["names"])] = -1
        events = rows[rows["state"] != 0]
        state["traffic"] = {"by_day": _traffic_of(events, window)}
    if progress := state["progress"]:
        newest = progress["newest"]
        days, counts = np.unique(
            events["time"][events["time"] <= newest] // DAY, return_counts=True
        )
        progress["delay"] = max(progress["fed_at"] - newest, 0)
        progress["horizon"] = {
            "window": window["length"],
            "days": dict(zip(days.tolist(), counts.tolist(), strict=True)),
            "newest": newest,
            "strays": {"rows": np.empty(0, EVENT), "layers": [], "topics": [], "post_names": {}},
            "is_doubtful": False,
        }
    return state


def _traffic_of(events: Records, window: Fields) -> dict[int, dict[str, bytearray]]:
    """Each day's events in 288 buckets: all of them, each layer's, and each topic's reposts."""
    layers, topics = window["layer_codes"]["names"], window["topic_codes"]["names"]
    by_day: dict[int, dict[str, bytearray]] = {}

    def count(stream: str, times: UInt32s) -> None:
        for bucket, size in zip(*np.unique(times // 300, return_counts=True), strict=True):
            day = by_day.setdefault(int(bucket) // 288, {})
            np.frombuffer(day.setdefault(stream, bytearray(4 * 288)), np.int32)[bucket % 288] = size

    count("\x1f", events["time"][events["layer"] < len(layers)])
    for code, layer in enumerate(layers):
        in_layer, is_of_camps = events["layer"] == code, code == window["topic_layer"]
        count(f"{layer}\x1f{'all' if is_of_camps else ''}", events["time"][in_layer])
        for number, topic in enumerate(topics if is_of_camps else ()):
            count(f"{layer}\x1f{topic}", events["time"][in_layer & (events["topic"] == number)])
    return by_day


def _from_3(state: Fields, settings: Settings) -> Fields:
    """Version 3 had only spikes of a camp's flow, all warnings, and no replies or seconds."""
    alerts, state["replies"] = state["alerts"], None
    flows, surges = alerts.pop("spikes"), []
    for episode in (*flows["episodes"], *alerts["shifts"]["episodes"]):
        if episode["alert"]:
            episode["alert"] |= {"severity": "warning", "patterns": []}
    for spike in flows["episodes"]:
        alert, _ = spike.pop("alert"), spike.pop("burst_score")
        spike["is_echo"] = not alert
        if alert:
            surges.append(
                _surge_of(spike, alert, flows["labels"], layer_name(settings.camps.layer))
            )
    nulls: Fields = {"chances": [], "new": [], "keen": []}
    alerts["surges"] = {"episodes": surges, "flows": flows, "nulls": nulls}
    if history := state["history"]:
        for segment in (each for day in history["by_day"].values() for each in day):
            segment.append(np.zeros(len(segment[1]), np.uint16))
        for parts in history["waiting"].values():
            parts[:] = [
                append_fields(each, "second", np.zeros(len(each), "<u2"), usemask=False)
                for each in parts
            ]
    return state


def _surge_of(spike: Fields, alert: Fields, labels: Fields, layer: str) -> Fields:
    """An open spike goes on as an episode about its camp's whole elite."""
    targets = np.empty(0, np.uint64)
    if spike["closed"] is None:
        elite = labels[spike["topic"]]["elite"]
        targets = elite["account"][elite["camp"] == spike["camp"]]
    kept = {name: spike[name] for name in ("start", "end", "raised", "closed", "topic", "camp")}
    named = {"layer": layer, "id": alert["id"], "kind": alert["kind"], "alert": alert}
    judged: Fields = {
        "warned": spike["raised"],
        "patterns": [],
        "odds": None,
        "ratio": 1.4,
        "floor": 0,
    }
    return kept | named | judged | {"targets": targets}


def _from_4(state: Fields, settings: Settings) -> Fields:
    """Version 4 judged no late events, and held only the first 32 layers."""
    if window := state["window"]:
        old = window["ledger"]["rows"]
        columns = [(name, "<i2" if name == "layer" else kind) for name, kind in old.dtype.descr]
        rows = window["ledger"]["rows"] = old.astype(columns)
        rows["layer"][rows["layer"] == 255] = -1  # a deletion
        window["layer_codes"]["limit"] = 10_000
        window["graph"]["events"] = np.pad(window["graph"]["events"], (0, 10_000 - 32))
    if progress := state["progress"]:
        del progress["horizon"]["is_doubtful"]
        progress["horizon"] |= {"early": {}, "checked": []}
        progress["is_complete"] = False
    return state | {"bookmark": None}


def _from_5(state: Fields, settings: Settings) -> Fields:
    """Version 5 had no blocs. The next fit finds them."""
    for fit in (*state["fits"]["daily"].values(), *state["fits"]["provisional"].values()):
        fit["blocs"] = None
    return state


def _from_6(state: Fields, settings: Settings) -> Fields:
    """Version 6 always searched the whole graph."""
    for fit in (*state["fits"]["daily"].values(), *state["fits"]["provisional"].values()):
        fit["core_turnover"] = 0.0
    return state


STEPS: tuple[Callable[[Fields, Settings], Fields], ...] = (
    _from_1,
    _from_2,
    _from_3,
    _from_4,
    _from_5,
    _from_6,
)
