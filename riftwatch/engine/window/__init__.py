"""A sliding window over a multiplex graph, in event time.

Moving it costs what enters and leaves, not what it holds.
"""

from riftwatch.engine.window.copies import (
    Interactions,
    LayerTotals,
    TopicLinks,
    WindowTotals,
    apart_from,
    is_apart,
)
from riftwatch.engine.window.ledger import Ledger
from riftwatch.engine.window.window import Window

__all__ = [
    "Interactions",
    "LayerTotals",
    "Ledger",
    "TopicLinks",
    "Window",
    "WindowTotals",
    "apart_from",
    "is_apart",
]
