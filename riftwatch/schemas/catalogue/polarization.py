"""The window, and the three main measures."""

from riftwatch.schemas.catalogue.metric import Metric

CAMP_NAMES = ("A", "B")
TIERS = ("elite", "mass")
GROUPS = tuple((camp, tier) for camp in CAMP_NAMES for tier in TIERS)

WINDOW_EVENTS = Metric("window_events", ("layer",), "Events in the window.")
WINDOW_COVERAGE = Metric(
    "window_coverage", (), "Share of the window that lies after the first event and in no silence."
)
SILENT = Metric(
    "silent",
    ("layer", "topic"),
    "1 while events have stopped: all of them, or with labels a layer's or a topic's.",
)
ROSTER_ACCOUNTS = Metric("roster_accounts", (), "Roster accounts that have an event in the window.")
PARTY_MODULARITY = Metric(
    "party_modularity",
    ("layer",),
    "How much more roster accounts interact inside their party than chance would have it.",
)
PARTY_LINKS = Metric(
    "party_links", ("layer",), "Interactions between two aligned accounts behind party modularity."
)
TOPIC_ACCOUNTS = Metric(
    "topic_accounts", ("topic",), "Accounts in the largest component of the topic's graph."
)
TOPIC_LINKS = Metric(
    "topic_links", ("topic",), "Links in the largest component of the topic's graph."
)
TOPIC_OUTSIDE = Metric(
    "topic_accounts_outside",
    ("topic",),
    "Accounts in the topic's smaller components, which no measure of the topic sees.",
)
CAMPS = Metric("camps", ("topic",), "Camps in the topic: 1 or 2.")
CAMP_EVIDENCE = Metric(
    "camp_evidence", ("topic",), "Nats by which two camps describe the topic better than one."
)
CAMPS_CHANGED = Metric(
    "camps_changed", ("topic",), "1 if a very different split replaced the camps in the last step."
)
GROUP_SIZE = Metric(
    "group_size", ("topic", "camp", "tier"), "Accounts in a camp's elite or in its mass."
)
AEI = Metric("aei", ("topic",), "Adaptive EI index: 1 when no link crosses between the camps.")
AEI_COMPONENT = Metric(
    "aei_component",
    ("topic", "camp", "component"),
    "One of the seven shares of link density behind the AEI, which sum to 1.",
)
COMPONENT_LINKS = Metric("component_links", AEI_COMPONENT.labels, "Links behind aei_component.")
ALIGNMENT = Metric(
    "alignment",
    ("topic", "other_topic", "tier"),
    "How well an account's camp in one topic predicts its camp in the other, from 0 to 1.",
)
ALIGNMENT_ACCOUNTS = Metric(
    "alignment_accounts",
    ("topic", "other_topic", "tier"),
    "Accounts that have the tier in both topics, over which alignment is measured.",
)
