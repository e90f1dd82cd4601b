"""Measures of parties and layers.

Garcia, Abisheva, Schweighofer, Serdült and Schweitzer (2015), "Ideological and Temporal Components
of Network Polarization in Online Political Participatory Media".
"""
