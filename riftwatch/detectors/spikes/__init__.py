"""Spikes in a camp's flow: the reposts of its elite by accounts outside the elite.

The flow is compared with what else happens at the same moment, so whatever moves everything (the
hour, the news, an outage) cancels. How far the comparison strays by chance is learnt from the
camp's own history.
"""
