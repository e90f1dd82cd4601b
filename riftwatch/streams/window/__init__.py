"""A sliding window over a multiplex graph, in event time.

Moving it costs what enters and leaves, not what it holds.
"""

from riftwatch.streams.window.copies import Interactions, LayerTotals, TopicLinks
from riftwatch.streams.window.window import Window

__all__ = ["Interactions", "LayerTotals", "TopicLinks", "Window"]
