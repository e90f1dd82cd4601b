"""The measures beside the main three, and their uncertainty. docs/methods.md explains each.

`_error` is a standard error, and `_low` and `_high` are the ends of a 95% interval.
"""

from riftwatch.schemas.catalogue.metric import Metric


def _error(metric: Metric) -> Metric:
    text = f"The standard error of {metric.name}."
    return Metric(f"{metric.name}_error", metric.labels, text, live=metric.live)


def _interval(metric: Metric) -> tuple[Metric, Metric]:
    text = f"end of the 95% interval of {metric.name}."
    return (
        Metric(f"{metric.name}_low", metric.labels, f"The lower {text}", live=metric.live),
        Metric(f"{metric.name}_high", metric.labels, f"The upper {text}", live=metric.live),
    )


_LAYER, _LAYERS, _PARTY = ("layer",), ("layer", "other_layer"), ("layer", "party")
_TOPIC, _GROUP = ("topic",), ("topic", "camp", "tier")
_TOPICS = ("topic", "other_topic", "tier")

# In every snapshot.
PARTY_MODULARITY_WITH_UNALIGNED = Metric(
    "party_modularity_with_unaligned",
    _LAYER,
    "Party modularity over all interactions, with everyone who has no party as one more group.",
)
PARTY_INSIDE_SHARE = Metric(
    "party_inside_share",
    _LAYER,
    "Share of the interactions between aligned accounts that stay inside a party.",
)
DEMODULARITY = Metric(
    "demodularity",
    ("layer", "party", "other_party"),
    "Share of the party's interactions that go to the other party, less the share due to chance.",
)
MARGINAL_POLARIZATION = Metric(
    "marginal_polarization",
    _GROUP,
    "An index of what one more average account adds to the AEI. Without a camp: over both camps.",
)
AEI_CONTRIBUTION = Metric(
    "aei_contribution", _GROUP, "The group's share of the components that raise the AEI."
)
GROUP_SHARE = Metric("group_share", _GROUP, "The group's share of the topic's accounts.")

# The rest follow the slow schedule. First, parties and layers.
PARTY_MODULARITY_ERROR = Metric(
    "party_modularity_error", _LAYER, "The standard error of party_modularity."
)
PARTY_MODULARITY_WITH_UNALIGNED_ERROR = _error(PARTY_MODULARITY_WITH_UNALIGNED)
PARTY_INSIDE_SHARE_ERROR = _error(PARTY_INSIDE_SHARE)
DISTANCE_CORRELATION = Metric(
    "demodularity_correlation",
    _LAYER,
    "Correlation of demodularity with ideological distance: below 0 if close parties link more.",
)
DISTANCE_CORRELATION_P = Metric(
    "demodularity_correlation_p",
    _LAYER,
    "Share of the ways of dealing the positions to the parties that correlate at least as much.",
)
DISTANCE_CORRELATION_PARTIES = Metric(
    "demodularity_correlation_parties", _LAYER, "Parties behind demodularity_correlation."
)
LAYER_LINKS = Metric("layer_links", _LAYER, "Ordered pairs of roster accounts that have a link.")
LAYER_OVERLAP = Metric(
    "layer_overlap",
    _LAYERS,
    "Share of the layer's links between roster accounts that are also in the other layer.",
)
LAYER_OVERLAP_ERROR = _error(LAYER_OVERLAP)
LAYER_NMI = Metric(
    "layer_nmi",
    _LAYERS,
    "Share of the information in the layer's links that the other layer's links also hold.",
)
LAYER_NMI_ERROR = _error(LAYER_NMI)

# Communities of aligned accounts.
COMMUNITIES = Metric("communities", _LAYER, "Communities detected among the aligned accounts.")
COMMUNITY_MODULARITY = Metric(
    "community_modularity", _LAYER, "Modularity of the detected communities, which ignore parties."
)
COMMUNITY_MODULARITY_ERROR = _error(COMMUNITY_MODULARITY)
COMMUNITY_PARTY_NMI = Metric(
    "community_party_nmi",
    _LAYER,
    "Share of the information in an account's community that its party also holds.",
    live=False,
)
PARTY_COMMUNITY_NMI = Metric(
    "party_community_nmi",
    _LAYER,
    "Share of the information in an account's party that its community also holds.",
    live=False,
)
COMMUNITY_NMI = Metric(
    "community_nmi",
    _LAYERS,
    "Share of the information in the layer's communities that the other layer's also hold.",
    live=False,
)
COMMUNITY_SIZE = Metric(
    "community_size",
    ("layer", "community"),
    "Accounts in one of the largest communities, which are numbered from 1 by size.",
    live=False,
)
COMMUNITY_WORD = Metric(
    "community_word",
    ("layer", "community", "word"),
    "Pointwise mutual information, in bits, of a word that is characteristic of the community.",
    live=False,
)

# Structure inside parties.
PARTY_ACCOUNTS = Metric("party_accounts", ("party",), "The party's roster accounts.", live=False)
PARTY_CENTRALIZATION = Metric(
    "party_centralization",
    _PARTY,
    "In-degree centralization inside the party: 0 if all are equal, 1 for a star.",
    live=False,
)
PARTY_PATH_LENGTH = Metric(
    "party_path_length",
    _PARTY,
    "Mean length of the shortest directed paths inside the party.",
    live=False,
)
PARTY_CORE = Metric(
    "party_core",
    _PARTY,
    "The largest k for which some of the party's accounts each have k partners among themselves.",
    live=False,
)
PARTY_CORE_ACCOUNTS = Metric("party_core_accounts", _PARTY, "Accounts in that core.", live=False)

# Topics.
AEI_NORMALISED = Metric(
    "aei_normalised", _TOPIC, "aei_bisection less aei_null: 0 if the degrees explain the divide."
)
AEI_NORMALISED_ERROR = _error(AEI_NORMALISED)
AEI_BISECTION = Metric(
    "aei_bisection", _TOPIC, "The AEI of the topic's graph when METIS cuts it roughly in half."
)
AEI_NULL = Metric("aei_null", _TOPIC, "Mean aei_bisection of random graphs with the same degrees.")
ALIGNMENT_LOW, ALIGNMENT_HIGH = _interval(Metric("alignment", _TOPICS, ""))
ALIGNMENT_SLOPE = Metric(
    "alignment_slope", (), "Slope of mass on elite alignment, over pairs of topics.", live=False
)
ALIGNMENT_SLOPE_LOW, ALIGNMENT_SLOPE_HIGH = _interval(ALIGNMENT_SLOPE)
ALIGNMENT_INTERCEPT = Metric(
    "alignment_intercept", (), "That line's mass alignment where the elite's is 0.", live=False
)
ALIGNMENT_INTERCEPT_LOW, ALIGNMENT_INTERCEPT_HIGH = _interval(ALIGNMENT_INTERCEPT)
ALIGNMENT_BASELINE = Metric(
    "alignment_baseline", (), "That line's elite alignment where the mass's is 0.", live=False
)
ALIGNMENT_PAIRS = Metric("alignment_pairs", (), "Pairs of topics behind that line.", live=False)

# Checks on the camps and elites.
ELITE_ROSTER_RATIO = Metric(
    "elite_roster_ratio",
    _TOPIC,
    "How many times likelier an elite account is to be on the roster than a mass account is.",
)
ELITE_ROSTER_RATIO_LOW, ELITE_ROSTER_RATIO_HIGH = _interval(ELITE_ROSTER_RATIO)
ELITE_INFLOW_SHARE = Metric(
    "elite_inflow_share",
    ("topic", "camp"),
    "Share of the reposts between a camp's elite and its mass in which the mass reposts the elite.",
)
ELITE_INFLOW_SHARE_ERROR = _error(ELITE_INFLOW_SHARE)
CAMP_PARTY_ACCOUNTS = Metric(
    "camp_party_accounts", ("topic", "camp", "party"), "The party's roster accounts in the camp."
)
CAMP_PARTY_SHARE = Metric(
    "camp_party_share",
    ("topic", "camp", "party"),
    "The party's share of the aligned accounts in the camp.",
)
CAMP_NAME = Metric(
    "camp_name",
    ("topic", "camp", "name"),
    "Always 1. The name has the camp's main parties: quote it with camp_party_share.",
)
