"""Small simulated elections, with names that a careless query or page would trip over."""

from riftwatch.streams.simulator import CALM, Scenario, Topic, simulate

ELECTION = 'north "27" (a|b).*'
TOPIC = "<i>tax</i> & 'c:\\d+' \"é\" $x"
OTHER_TOPIC = "climate"


def small_election(**events):
    scenario = Scenario(
        accounts=1500,
        topics=(Topic(TOPIC), Topic(OTHER_TOPIC)),
        reposts_per_hour=120,
        chatter=0.5,
        growth=1,
        polarization_rise=0,
        # These tests follow an alert on its way. None may turn on how the detector judges noise.
        camp_drift=0,
        overdispersion=0,
        camp_lag=0,
        news=(),
        outages=(),
        **CALM | events,
    )
    return simulate(scenario)
