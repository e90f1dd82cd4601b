from collections import Counter

import networkx as nx
import pytest

from riftwatch import measures
from riftwatch.engine.analyses import to_networkx
from riftwatch.sinks.graphml import write_graphml


@pytest.fixture(scope="module")
def weights(layers):
    return Counter(row for links in layers.values() for row in links.rows())


def test_by_default_only_the_roster_and_its_links_are_exported(view, weights):
    graph = to_networkx(view)
    assert dict(graph.nodes(data="party")) == {m.account: m.party for m in view.roster.members}
    assert nx.get_edge_attributes(graph, "weight") == {
        link: weight for link, weight in weights.items() if link[0] in graph and link[1] in graph
    }


def test_accounts_carry_their_camp_and_tier_in_each_topic(view, election):
    graph, found = to_networkx(view), measures.find_camps(election.events.filter(topic="climate"))
    camps = {account: camp for account, camp in found.camps.items() if account in graph}
    assert nx.get_node_attributes(graph, "camp:climate") == camps
    tiers = {account: "elite" if account in found.elite else "mass" for account in camps}
    assert nx.get_node_attributes(graph, "tier:climate") == tiers


def test_everyone_else_gets_a_number_that_differs_with_each_export(view, weights):
    first, second = (to_networkx(view, everyone=True) for _ in range(2))
    others = {end for link in weights for end in link[:2]} - {
        m.account for m in view.roster.members
    }
    anonymous = [node for node, listed in first.nodes(data="roster") if not listed]
    assert anonymous == [f"Anonymous {number + 1}" for number in range(len(others))]
    assert first.size("weight") == weights.total()
    assert dict(first.degree) != dict(second.degree)
    assert sorted(dict(first.degree).values()) == sorted(dict(second.degree).values())


def test_graphml_has_one_edge_for_each_pair_with_each_layers_weight(view, tmp_path):
    graph = to_networkx(view)
    write_graphml(graph, tmp_path / "window.graphml")
    read = nx.read_graphml(tmp_path / "window.graphml")
    assert type(read) is nx.DiGraph
    assert read.graph["riftwatch_format"] == 1
    assert dict(read.nodes(data=True)) == dict(graph.nodes(data=True))
    assert read.size("weight") == graph.size("weight")
    for source, target, layer, weight in graph.edges(keys=True, data="weight"):
        assert read[source][target][f"weight:{layer}"] == weight


def test_markup_and_control_characters_stay_text_in_graphml(tmp_path):
    graph = nx.MultiDiGraph([('<a id="1">', "b\x00", "li\x01ke", {"weight": 2})])
    graph.add_node("b\x00", label="Å & </graph>\x0b")
    write_graphml(graph, tmp_path / "odd.graphml")
    read = nx.read_graphml(tmp_path / "odd.graphml")
    assert read.nodes["b\\x00"] == {"label": "Å & </graph>\\x0b"}
    assert read['<a id="1">']["b\\x00"] == {"weight": 2, "weight:li\\x01ke": 2}
