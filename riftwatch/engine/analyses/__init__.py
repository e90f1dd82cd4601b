"""The measures beside the main three, as samples, and a window as a networkx graph."""

from riftwatch.engine.analyses.export import to_networkx
from riftwatch.engine.analyses.slow import network_samples, slow_samples
from riftwatch.engine.analyses.view import NO_TEXTS, TEXT_LAYERS, WindowView

__all__ = [
    "NO_TEXTS",
    "TEXT_LAYERS",
    "WindowView",
    "network_samples",
    "slow_samples",
    "to_networkx",
]
