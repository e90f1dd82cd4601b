"""The rules as Grafana manages them, and their contact point."""

from grafana_foundation_sdk.builders import alerting, expr, prometheus
from grafana_foundation_sdk.models.alerting import RelativeTimeRange
from grafana_foundation_sdk.models.common import DataSourceRef

from riftwatch.sinks.grafana import Document, document, prometheus_source
from riftwatch.sinks.rules import EVERY, GROUP, IDENTITY, RULES, WORKER_DOWN, Figure, Rule

CONTACT_POINT = "Riftwatch"
WEBHOOK_VARIABLE = "RIFTWATCH_WEBHOOK_URL"

_EXPRESSION = "__expr__"
# One empty query silences a whole rule, so each figure adds this series, which matches no alert.
_NEVER_EMPTY = 'label_replace(vector(0), "placeholder", "1", "", "")'


def rule_group(datasource: str, folder_uid: str) -> Document:
    """Build the group of rules in the form that the HTTP API takes."""
    rules = [_rule(rule, datasource).folder_uid(folder_uid) for rule in RULES]
    return document(
        alerting.RuleGroup(GROUP).folder_uid(folder_uid).interval(EVERY).rules([*rules])
    )


def contact_point(webhook: str) -> Document:
    point = alerting.ContactPoint().uid("riftwatch-webhook").name(CONTACT_POINT).type("webhook")
    return document(point.settings({"url": webhook, "httpMethod": "POST"}))


def _rule(rule: Rule, datasource: str) -> alerting.Rule:
    queries = {"A": rule.query}
    for figure in rule.figures:
        queries[figure.metric.name] = f"{figure.query()} or {_NEVER_EMPTY}"
    notify = (
        alerting.NotificationSettings()
        .receiver(CONTACT_POINT)
        .group_by(["alertname", "grafana_folder", *IDENTITY])
        .group_wait("10s")
        .repeat_interval(rule.repeat)
    )
    return (
        alerting.Rule(rule.name)
        .uid(rule.name)
        .rule_group(GROUP)
        .queries([*(_query(name, text, datasource) for name, text in queries.items()), _any_of_a()])
        .condition("firing")
        .for_val(rule.wait)
        .no_data_state("OK")
        # When Prometheus cannot be reached, one rule says so and the rest keep their state.
        .exec_err_state("Alerting" if rule is WORKER_DOWN else "KeepLast")
        .labels({"severity": rule.severity})
        .annotations(rule.annotations("{{ externalURL }}", _look_up))
        .notification_settings(notify)
    )


def _look_up(figure: Figure) -> str:
    return f"{{{{ with .Values.{figure.metric.name} }}}}"


def _query(name: str, text: str, datasource: str) -> alerting.Query:
    model = prometheus.Dataquery().ref_id(name).expr(text).instant()
    return (
        alerting.Query(name)
        .datasource_uid(datasource)
        .relative_time_range(RelativeTimeRange(from_val=600, to=0))
        .model(model.datasource(prometheus_source(datasource)))
    )


def _any_of_a() -> alerting.Query:
    """Fire on any value of query A, as Prometheus does. By itself Grafana would ignore a 0."""
    model = expr.TypeMath().ref_id("firing").expression("is_number($A)")
    return (
        alerting.Query("firing")
        .datasource_uid(_EXPRESSION)
        .relative_time_range(RelativeTimeRange(from_val=0, to=0))
        .model(model.datasource(DataSourceRef(type_val=_EXPRESSION, uid=_EXPRESSION)))
    )
