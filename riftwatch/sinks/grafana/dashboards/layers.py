"""The further measures of parties and layers, and the intervals of alignment."""

from riftwatch.schemas.catalogue import analyses, polarization
from riftwatch.sinks.grafana.board import ELECTION, Board
from riftwatch.sinks.grafana.panels import PLAIN, SHARE, Column, Line, chart, estimate, listing
from riftwatch.sinks.promql import charted

_LAYERS = {"layer": "Layer", "other_layer": "Other layer"}

BOARD = Board(
    uid="riftwatch-layers",
    title="Parties and layers in depth",
    description="The figures to quote, with their errors, which are computed about once an hour.",
    since="60d",
    pickers=["election"],
    panels=[
        listing(
            "Party modularity, with its errors",
            "Between accounts that have a party; with everyone else as one more group; and for "
            "the communities that the links themselves show, which is about the most that any "
            "grouping could reach. The truth is usually within two errors of a value.",
            {"layer": "Layer"},
            *estimate("Parties", polarization.PARTY_MODULARITY, ELECTION),
            *estimate("With unaligned", analyses.PARTY_MODULARITY_WITH_UNALIGNED, ELECTION),
            *estimate("Detected", analyses.COMMUNITY_MODULARITY, ELECTION),
            Column("Communities", charted(analyses.COMMUNITIES, ELECTION)),
            *estimate("Inside parties", analyses.PARTY_INSIDE_SHARE, ELECTION, unit=SHARE),
            Column("Links", charted(analyses.LAYER_LINKS, ELECTION)),
        ),
        chart(
            "Party modularity with the unaligned",
            "Party modularity over all interactions, with everyone who has no party as one more "
            "group. It falls when the public takes a larger part, even if no party changes.",
            Line("{{layer}}", charted(analyses.PARTY_MODULARITY_WITH_UNALIGNED, ELECTION)),
        ),
        chart(
            "Interactions that stay inside a party",
            "Of the interactions between two accounts that have a party. Unlike modularity, it "
            "makes no allowance for chance, so one large party raises it.",
            Line("{{layer}}", charted(analyses.PARTY_INSIDE_SHARE, ELECTION)),
            unit=SHARE,
        ),
        listing(
            "Which parties turn to each other",
            "Demodularity: the share of a party's interactions that go to another, less the share "
            "that chance would send there. Below 0 it avoids that party.",
            {"layer": "Layer", "party": "Party", "other_party": "Towards"},
            Column("Demodularity", charted(analyses.DEMODULARITY, ELECTION), PLAIN),
        ),
        listing(
            "Do close parties interact more?",
            "The correlation of demodularity with ideological distance, which is below 0 if they "
            "do. A p above 0.05 is no evidence, and with few parties it cannot be small.",
            {"layer": "Layer"},
            Column("Correlation", charted(analyses.DISTANCE_CORRELATION, ELECTION), PLAIN),
            Column("p", charted(analyses.DISTANCE_CORRELATION_P, ELECTION), PLAIN),
            Column("Parties", charted(analyses.DISTANCE_CORRELATION_PARTIES, ELECTION)),
            missing="Needs the parties' positions in the settings",
        ),
        listing(
            "How alike the layers are",
            "Overlap is the share of a layer's links between roster accounts that the other layer "
            "has too. Information is the share of what it tells that the other also tells.",
            _LAYERS,
            *estimate("Overlap", analyses.LAYER_OVERLAP, ELECTION, unit=SHARE),
            *estimate("Information", analyses.LAYER_NMI, ELECTION),
        ),
        listing(
            "Alignment, with its 95% interval",
            "The interval covers chance in who took part. It leaves out mistakes in the camps, "
            "which lower alignment, so on thin data the truth often lies above it.",
            {"topic": "Topic", "other_topic": "Other topic", "tier": "Tier"},
            *estimate("Alignment", polarization.ALIGNMENT, ELECTION),
            Column("Accounts", charted(polarization.ALIGNMENT_ACCOUNTS, ELECTION)),
        ),
    ],
)
