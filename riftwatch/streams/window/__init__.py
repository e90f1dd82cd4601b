"""A sliding window over a multiplex graph, in event time.

Moving it costs what enters and leaves, not what it holds.
"""

from riftwatch.streams.window.window import LayerTotals, TopicLinks, Window

__all__ = ["LayerTotals", "TopicLinks", "Window"]
