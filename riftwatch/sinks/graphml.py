"""A window's graph as GraphML, in the form that Gephi reads best."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from riftwatch.schemas.errors import writing

if TYPE_CHECKING:
    import networkx as nx

GRAPHML_FORMAT = 1
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_graphml(graph: "nx.MultiDiGraph", path: Path | str) -> None:
    """Write what `to_networkx` gives, with one edge for each source and target.

    Gephi would merge parallel edges and lose their layers. So `weight` is the sum over the layers,
    and `weight:LAYER` is each one's part.
    """
    import networkx as nx

    merged = nx.DiGraph(riftwatch_format=GRAPHML_FORMAT)
    for node, attributes in graph.nodes(data=True):
        merged.add_node(_as_xml(node))
        merged.nodes[_as_xml(node)].update(map(_as_xml, item) for item in attributes.items())
    for source, targets in graph.adjacency():
        for target, layers in targets.items():
            parts = {_as_xml(f"weight:{name}"): edge["weight"] for name, edge in layers.items()}
            merged.add_edge(_as_xml(source), _as_xml(target), weight=sum(parts.values()), **parts)
    with writing(path):
        nx.write_graphml_xml(merged, path)


def _as_xml(value: Any) -> Any:
    """Text with an escape such as \\x00 for each character that XML cannot hold."""
    if not isinstance(value, str):
        return value
    return _NOT_XML.sub(lambda match: ascii(match[0])[1:-1], value)
