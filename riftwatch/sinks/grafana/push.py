"""Changes to a running Grafana. Each is idempotent, and touches only Riftwatch's own objects."""

# mypy: disable-error-code="no-untyped-call"

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from grafana_client.api import GrafanaApi
from grafana_client.client import GrafanaException
from niquests import RequestException

from riftwatch.schemas.errors import InputError
from riftwatch.sinks.grafana import FOLDER, alerting
from riftwatch.sinks.grafana.annotations import Annotation
from riftwatch.sinks.grafana.dashboards import BOARDS

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_TIMEOUT = 30


def require_private(url: str) -> None:
    """Refuse plain HTTP to another host, because every request carries the token."""
    address = urlsplit(url)
    if address.scheme != "https" and address.hostname not in _LOOPBACK:
        raise InputError("over http the token could be read on its way: use https, or a tunnel")


@contextmanager
def connected(url: str, token: str) -> Iterator[GrafanaApi]:
    require_private(url)
    api = GrafanaApi(auth=token, timeout=_TIMEOUT)
    # `from_url` loses the slash after a path, and the brackets of an IPv6 address.
    api.client.url = f"{url.rstrip('/')}/api"
    try:
        with api.client.s:
            if not isinstance(api.folder.get_all_folders(), list):
                raise InputError(f"{url} answers, but not as Grafana's API does")
            yield api
    except GrafanaException as error:
        hint = ". The token must be a service account's, with the Admin role"
        hint = hint if error.status_code in (401, 403) else ""
        raise InputError(f"Grafana at {url}: {error.message}{hint}") from None
    except RequestException as error:
        raise InputError(f"cannot reach Grafana at {url}: {error}") from None


def push(api: GrafanaApi, datasource: str | None, webhook: str | None) -> None:
    """Create or replace the dashboards and rules, and with `webhook` the contact point."""
    datasource = _prometheus_uid(api, datasource)
    _set_contact_point(api, webhook)
    folder = _folder_uid(api)
    for board in BOARDS:
        api.dashboard.update_dashboard(
            {"dashboard": board.document(datasource), "folderUid": folder, "overwrite": True}
        )
    group = alerting.rule_group(datasource, folder)
    api.alertingprovisioning.update_rule_group(folder, group["title"], group)


def annotate(api: GrafanaApi, annotations: Iterable[Annotation]) -> Counter[str]:
    """Add or update the annotations, and count those added, updated and unchanged."""
    outcomes: Counter[str] = Counter()
    for key, start, end, tags, text in annotations:
        content = {"time_from": start, "time_to": end, "tags": tags, "text": text}
        match api.annotations.find_annotations(tags=[key]):
            case []:
                api.annotations.add_annotation(**content)
                outcomes["added"] += 1
            case [old, *_] if (old["time"], old["timeEnd"], old["text"]) != (start, end, text):
                api.annotations.update_annotation(old["id"], **content)
                outcomes["updated"] += 1
            case _:
                outcomes["unchanged"] += 1
    return outcomes


def _prometheus_uid(api: GrafanaApi, wanted: str | None) -> str:
    sources = [each for each in api.datasource.list_datasources() if each["type"] == "prometheus"]
    fitting = [each for each in sources if wanted in (None, each["name"], each["uid"])]
    if not sources:
        raise InputError("Grafana has no Prometheus data source: add one under Connections")
    if len(fitting) != 1:
        names = ", ".join(repr(each["name"]) for each in sources)
        raise InputError(f"choose the Prometheus that scrapes Riftwatch with --datasource: {names}")
    return str(fitting[0]["uid"])


def _set_contact_point(api: GrafanaApi, webhook: str | None) -> None:
    known = api.alertingprovisioning.get_contactpoints(alerting.CONTACT_POINT) or []
    if not webhook and not known:
        raise InputError(
            f"alerts would reach nobody: set {alerting.WEBHOOK_VARIABLE}, or make a contact point "
            f"called {alerting.CONTACT_POINT} in Grafana"
        )
    if webhook:
        point = alerting.contact_point(webhook)
        if any(each["uid"] == point["uid"] for each in known):
            api.alertingprovisioning.update_contactpoint(point["uid"], point)
        else:
            api.alertingprovisioning.create_contactpoint(point)


def _folder_uid(api: GrafanaApi) -> str:
    folders = [each for each in api.folder.get_all_folders() if each["title"] == FOLDER]
    return str((folders[0] if folders else api.folder.create_folder(FOLDER))["uid"])
