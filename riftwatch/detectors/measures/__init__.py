"""The measures of two papers, each as a plain function.

Garcia, Abisheva, Schweighofer, Serdült and Schweitzer (2015), "Ideological and Temporal Components
of Network Polarization in Online Political Participatory Media".

Salloum, Chen and Kivelä, "Anatomy of Elite and Mass Polarization in Social Networks".
"""
