"""Measures of camps, elites and masses, beyond the AEI and alignment themselves.

Salloum, Chen and Kivelä, "Anatomy of Elite and Mass Polarization in Social Networks".
Groups are numbered as in a TopicFit: A's elite, A's mass, B's elite and B's mass.
"""
