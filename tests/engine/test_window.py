"""The incremental window against a from-scratch networkx computation."""

import io
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riftwatch.detectors.measures.modularity import party_modularity
from riftwatch.engine.alerting import AlertState
from riftwatch.engine.fits import TopicFits
from riftwatch.engine.state import State
from riftwatch.engine.window import Window
from riftwatch.engine.window.window import (
    NO_ROOM_FOR_LAYER,
    OVERUSED,
    TOO_MANY_LAYERS,
    TOO_MANY_TOPICS,
)
from riftwatch.schemas.batch import DELETION, EVENT, NO_TOPIC, Batch
from riftwatch.schemas.events import USUAL_LAYERS, topic_set, topics_in
from riftwatch.schemas.limits import MAX_EVENTS_PER_ID, MAX_LAYERS, MAX_NAMES, MAX_TOPICS
from tests.stored import read_state

LENGTH = 20


@dataclass
class Event:
    time: int
    source: int
    target: int
    layer: str | None = "repost"  # None for a deletion
    topic: str | None = None
    id: int = 0
    void: bool = False


def batch(events):
    layers = tuple({event.layer: None for event in events if event.layer})
    topics = tuple({event.topic: None for event in events if event.topic})
    rows = np.zeros(len(events), EVENT)
    for field in ("time", "source", "target", "id"):
        rows[field] = [getattr(event, field) for event in events]
    rows["layer"] = [layers.index(e.layer) if e.layer else DELETION for e in events]
    rows["topic"] = [topics.index(e.topic) if e.topic else NO_TOPIC for e in events]
    return Batch(rows, layers, topics)


class ListOfEvents:
    """The rules of the window, with no index and nothing incremental."""

    def __init__(self):
        self.held, self.end, self.parties = [], 0, {}

    def add(self, events):
        def identity(event):
            return event.id, event.layer, event.target if event.layer else event.source

        for event in events:
            if event.time < self.end - LENGTH:
                continue
            originals = [e for e in self.held if event.id and identity(e) == identity(event)]
            for original in originals:
                original.topic = topic_set(topics_in(original.topic) + topics_in(event.topic))
            if not originals:
                self.held.append(Event(**vars(event)))
        self.move_to(self.end)

    def move_to(self, end):
        self.end = end
        deleted = {(e.id, e.source) for e in self.held if e.layer is None and e.time < end}
        for event in self.held:
            event.void |= (event.id, event.source) in deleted
        self.held = [event for event in self.held if event.time >= end - LENGTH]

    def erase(self, account):
        self.held = [e for e in self.held if account not in (e.source, e.target)]

    def counted(self):
        return [e for e in self.held if e.layer and not e.void and e.time < self.end]

    def aligned_graph(self, layer):
        graph = nx.DiGraph() if layer == "follow" else nx.MultiDiGraph()
        graph.add_edges_from(
            (e.source, e.target)
            for e in self.counted()
            if e.layer == layer and e.source != e.target
            if self.parties.get(e.source) and self.parties.get(e.target)
        )
        return graph

    def topic_links(self):
        links = {}
        for event in self.counted():
            if event.layer == "repost" and event.source != event.target:
                for topic in ["all", *topics_in(event.topic)]:
                    links.setdefault(topic, set()).add(frozenset((event.source, event.target)))
        return links


def set_parties(window, parties):
    window.set_parties(np.array(list(parties), np.uint64), np.array(list(parties.values()), int))


def topic_links(window):
    links = window.topic_links()
    return {
        topic: {frozenset(links.table[list(divmod(p, 1 << 32))]) for p in links.pairs_of(topic)}
        for topic in links.topics
    }


def assert_layers(layers, reference):
    assert {name: totals.events for name, totals in layers.items()} == Counter(
        event.layer for event in reference.counted()
    )
    for name, totals in layers.items():
        graph, weights = reference.aligned_graph(name), totals.party_weights[1:, 1:]
        assert weights.sum() == graph.size()
        if graph.size():
            groups = nx.utils.groups({node: reference.parties[node] for node in graph}).values()
            expected = nx.community.modularity(graph, groups)
            assert party_modularity(weights) == pytest.approx(expected, abs=1e-12)
        else:
            assert party_modularity(weights) is None


def assert_equal(window, reference):
    assert_layers(window.layers(), reference)
    assert topic_links(window) == reference.topic_links()
    needed = {end for e in reference.held for end in (e.source, e.target)} | set(reference.parties)
    assert set(window.topic_links().table.tolist()) - {0} == needed - {0}


def stored(window):
    return State(np.empty(0, np.uint64), TopicFits(), AlertState(), window).to_bytes()


def reloaded(window, parties):
    copy = read_state(stored(window)).window
    set_parties(copy, parties)
    return copy


def play(actions):
    return go_on(Window.empty(LENGTH, "repost"), ListOfEvents(), [("move", 100), *actions])


def go_on(window, reference, actions):
    for action, argument in actions:
        if action == "add":
            events = [Event(**vars(e) | {"time": window.end + e.time}) for e in argument]
            window.add(batch(events))
            reference.add(events)
        elif action == "move":
            foreseen = window.layers_at(window.end + argument)
            assert_equal(window, reference)
            window.move_to(window.end + argument)
            reference.move_to(window.end)
            assert_layers(foreseen, reference)
        elif action == "roster":
            set_parties(window, argument)
            reference.parties = argument
        elif action == "erase":
            window.erase(np.array([argument], np.uint64))
            reference.erase(argument)
        else:
            window = reloaded(window, reference.parties)
        assert_equal(window, reference)
    return window, reference


accounts = st.integers(1, 6)
offsets = st.integers(-LENGTH - 3, 10)
interactions = st.builds(
    Event,
    offsets,
    accounts,
    accounts,
    st.sampled_from(["repost", "repost", "follow", "like"]),
    st.sampled_from([None, "tax", "sea", "war", topic_set(["sea", "tax"])]),
    st.integers(0, 5),
)
deletions = st.builds(Event, offsets, accounts, st.just(0), st.none(), st.none(), st.integers(1, 5))
actions = st.one_of(
    st.tuples(st.just("add"), st.lists(interactions | deletions, max_size=25)),
    st.tuples(st.just("move"), st.integers(0, LENGTH + 5)),
    st.tuples(st.just("roster"), st.dictionaries(accounts, st.integers(0, 3))),
    st.tuples(st.just("erase"), accounts),
    st.tuples(st.just("reload"), st.none()),
)


@settings(max_examples=40)
@given(st.lists(actions, min_size=5, max_size=15), st.lists(actions, min_size=3, max_size=10))
def test_a_window_is_stored_as_it_was_although_it_goes_on_meanwhile(before, meanwhile):
    window, reference = play(before)
    as_it_was, file = deepcopy(reference), io.BytesIO()
    changes = [each for each in meanwhile if each[0] != "reload"]
    state = State(np.empty(0, np.uint64), TopicFits(), AlertState(), window)
    state.write(file, release=lambda: go_on(window, reference, changes))
    copy = read_state(file.getvalue()).window
    set_parties(copy, as_it_was.parties)
    go_on(copy, as_it_was, [("move", 0), *changes])


@settings(max_examples=150)
@given(st.lists(actions, min_size=5, max_size=25))
def test_any_sequence_of_arrivals_and_expiries_equals_a_fresh_computation(sequence):
    play([("roster", {1: 1, 2: 1, 3: 2, 4: 2, 5: 3}), *sequence])


def test_tables_that_grow_and_reuse_their_slots_equal_a_fresh_computation():
    random = np.random.default_rng(1)

    def event(step):
        time, source, target = random.integers([-25, 1, 1], [10, 200, 200]).tolist()
        layer = ["repost", "follow", "like", None][random.integers(4)]
        # Mostly without ids, for which the reference is slow.
        id_ = int(random.integers(1, 40)) if layer is None or random.random() < 0.02 else 0
        topic = [None, "tax", f"day{step}"][random.integers(3)]
        return Event(
            time, source + 20 * step, (target + 20 * step) * bool(layer), layer, topic, id_
        )

    sequence = [("roster", {account: account % 4 for account in range(1, 400, 2)})]
    for step, size in enumerate([30, 900, 1500, 10, 2500, 400, 0, 0, 700]):
        sequence += [("add", [event(step) for _ in range(size)]), ("move", 7), ("reload", None)]
    play(sequence)


def test_the_window_includes_its_start_and_excludes_its_end():
    window = Window.empty(LENGTH, "repost")
    window.add(batch([Event(time, 1, 2) for time in (79, 80, 99, 100)]))
    window.move_to(100)
    assert window.layers()["repost"].events == 2


def test_memory_stays_flat_while_accounts_come_and_go():
    window, sizes = Window.empty(LENGTH, "repost"), []
    for time in range(1, 365):
        people = range(50 * time, 50 * time + 100)
        window.add(batch([Event(time, a, a + 1, topic=f"t{time}", id=a + time) for a in people]))
        window.move_to(time + 1)
        sizes.append(len(stored(window)))
    assert max(sizes[2 * LENGTH :]) <= 1.01 * sizes[2 * LENGTH]
    assert not window.dropped


@pytest.mark.parametrize("junk_first", [True, False])
def test_a_flood_of_names_costs_only_the_rarest_and_only_until_it_has_expired(junk_first):
    window = Window.empty(LENGTH, "repost")
    set_parties(window, {1: 1, 2: 2})
    real = [Event(1, 1, 2, "tip"), Event(1, 1, 2, "repost", "tax")] * 2 + [Event(1, 1, 2, "reply")]
    layers = [Event(1, 1, 2, f"layer{number}") for number in range(300)]
    topics = [Event(1, 1, 2, "repost", f"topic{number}") for number in range(300)]
    for events in (layers + topics, real)[:: 1 if junk_first else -1]:
        window.add(batch(events))
        window.move_to(2)
        window.layers()
    totals = {name: (it.events, it.party_weights[1, 2]) for name, it in window.layers().items()}
    assert totals == {"tip": (2, 2), "reply": (1, 1), "repost": (302, 302)}
    assert window.topic_links(declared={"topic7"}).topics == ["all", "tax", "topic7"]
    assert window.dropped == {TOO_MANY_LAYERS: 300, TOO_MANY_TOPICS: 299}
    assert len(window.interactions(whole=True).layers) == 305

    window.move_to(50)
    window.add(batch([Event(49, 1, 2, "nod"), Event(49, 1, 2, "repost", "sea")]))
    assert set(window.layers()) == {"nod", "repost"}
    assert set(topic_links(window)) == {"all", "sea"}


def test_the_busiest_names_fill_every_place():
    window, sizes = Window.empty(LENGTH, "repost"), range(1, MAX_TOPICS + 3)
    window.add(batch([Event(1, 1, 2, f"{size}") for size in sizes for _ in range(size)]))
    window.add(batch([Event(1, 1, 2, topic=f"{size}") for size in sizes for _ in range(size)]))
    window.move_to(2)
    assert set(window.layers()) == {"repost", *map(str, sizes[1 - MAX_LAYERS :])}
    assert set(topic_links(window)) == {"all", *map(str, sizes[-MAX_TOPICS:])}


def test_more_names_than_a_window_holds_leave_room_for_usual_layers_and_declared_topics():
    window, numbers = Window.empty(LENGTH, "repost", ["tax"]), range(MAX_NAMES + 1)
    for some in np.array_split(numbers, 20):
        window.add(batch([Event(1, 1, 2, f"{n}", f"{n}") for n in some]))
    window.add(batch([Event(1, 1, 2, "reply"), Event(1, 1, 2, "repost", "tax")]))
    window.move_to(2)
    assert set(window.layers()) == {"reply", "repost"}
    assert set(topic_links(window)) == {"all", "tax"}
    assert window.dropped[NO_ROOM_FOR_LAYER] == 1 + len(USUAL_LAYERS)


def test_topics_that_differ_in_case_are_one_topic_as_the_settings_spell_it():
    window = Window.empty(LENGTH, "repost", ["Tax"])
    window.add(batch([Event(1, 1, 2, topic="tax"), Event(1, 2, 3, topic="TAX")]))
    window.move_to(2)
    assert topic_links(window)["Tax"] == {frozenset((1, 2)), frozenset((2, 3))}


def test_an_overused_id_is_refused_past_the_limit_and_can_still_be_deleted():
    window = Window.empty(LENGTH, "repost")
    window.add(batch([Event(1, 1, 2 + n, id=7) for n in range(MAX_EVENTS_PER_ID + 5)]))
    window.move_to(2)
    assert window.dropped == {OVERUSED: 5}
    window.add(batch([Event(1, 1, 0, None, id=7)]))
    assert window.layers() == {}
