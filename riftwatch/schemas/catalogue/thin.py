"""When a measure rests on too little to be trusted."""

from riftwatch.schemas.catalogue import polarization as metrics

# Each measure, the count behind it, and the least count that is not thin.
SUPPORT = {
    metrics.PARTY_MODULARITY: (metrics.PARTY_LINKS, 200),
    metrics.AEI: (metrics.TOPIC_LINKS, 500),
    metrics.AEI_COMPONENT: (metrics.COMPONENT_LINKS, 200),
    metrics.ALIGNMENT: (metrics.ALIGNMENT_ACCOUNTS, 30),
}
