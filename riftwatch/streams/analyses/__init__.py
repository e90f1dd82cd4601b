"""The measures beside the main three, as samples, and a window as a networkx graph."""

from riftwatch.streams.analyses.export import to_networkx
from riftwatch.streams.analyses.quick import quick_samples
from riftwatch.streams.analyses.slow import network_samples, slow_samples
from riftwatch.streams.analyses.view import NO_TEXTS, TEXT_LAYERS, WindowView

__all__ = [
    "NO_TEXTS",
    "TEXT_LAYERS",
    "WindowView",
    "network_samples",
    "quick_samples",
    "slow_samples",
    "to_networkx",
]
