"""The reposts and replies that parties and roster accounts get, against their usual level."""

from riftwatch.schemas.catalogue.alerts import ATTENTION_EXPECTED, ATTENTION_OBSERVED
from riftwatch.sinks.grafana.board import ELECTION
from riftwatch.sinks.grafana.panels import COUNT, FULL, HALF, Column, Line, Panel, chart, listing
from riftwatch.sinks.promql import charted

PARTIES, _ACCOUNTS = (ELECTION, 'account=""'), (ELECTION, 'account!=""')


def panels() -> list[Panel]:
    return [
        chart(
            "Attention to each party",
            "The reposts or replies that a party's roster accounts got in the past 24 hours, for "
            "the 12 parties that got the most. It needs a roster.",
            Line("{{party}}, {{layer}}", charted(ATTENTION_OBSERVED, *PARTIES)),
            unit=COUNT,
            width=FULL,
        ),
        _leaders("parties", {"party": "Party"}, PARTIES),
        _leaders("roster accounts", {"account": "Account", "party": "Party"}, _ACCOUNTS),
    ]


def _leaders(who: str, labels: dict[str, str], matchers: tuple[str, ...]) -> Panel:
    return listing(
        f"The {who} that got the most attention",
        "Reposts or replies in the past 24 hours, beside what the usual share of all activity "
        "leads one to expect. Nothing is expected during the first day. Replies can be hostile.",
        labels | {"layer": "Layer"},
        Column("Got", charted(ATTENTION_OBSERVED, *matchers)),
        Column("Expected", charted(ATTENTION_EXPECTED, *matchers)),
        width=HALF,
    )
