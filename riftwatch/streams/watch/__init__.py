"""Watches an election for spikes in mass amplification and for shifts in polarization."""

from riftwatch.streams.watch.watch import Watch

__all__ = ["Watch"]
