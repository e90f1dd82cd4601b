"""What Grafana does, as its source and documentation tell, since it cannot run in these tests."""

import json
import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlencode, urlsplit

from tests.servers import fetch
from tests.servers.alertmanager import serving

TOKEN = "a-token-for-tests"


def interpolated(query, period="30d", **picked):
    query = query.replace("$__range", period).replace("$__rate_interval", "1m")
    assert "$" not in re.sub(r"\$\{\w+:regex\}", "", query)
    return re.sub(
        r"\$\{(\w+):regex\}",
        lambda match: re.sub(r"[\\^$*+?.()|\[\]{}/]", r"\\\g<0>", picked[match[1]]),
        query,
    )


def drawn(prometheus, query, start, end, step):
    """A range query's series, as (labels, {time: value})."""
    arguments = urlencode({"query": query, "start": start, "end": end, "step": step})
    status, text = fetch(f"{prometheus.url}/api/v1/query_range?{arguments}")
    assert status == 200, text
    return [
        (series["metric"], {time: float(value) for time, value in series["values"]})
        for series in json.loads(text)["data"]["result"]
    ]


def offered(prometheus, variable, **picked):
    """The names in a picker."""
    query = re.fullmatch(r"query_result\((.+)\)", variable["query"])[1]
    rows = [
        "{" + ",".join(f'{key}="{text}"' for key, text in labels.items()) + f"}} {value} 0"
        for labels, value in prometheus.query(interpolated(query, **picked))
    ]
    return {re.search(variable["regex"][1:-1], row)[1] for row in rows}


def _source(name, kind="prometheus"):
    return {"name": name, "uid": f"uid-of-{name}", "type": kind}


@dataclass
class Grafana:
    """The part of the HTTP API that Riftwatch uses. Like the real one, it makes duplicates."""

    url: str = ""
    datasources: list = field(default_factory=lambda: [_source("Prom"), _source("Logs", "loki")])
    folders: list = field(default_factory=list)
    dashboards: dict = field(default_factory=dict)
    contact_points: list = field(default_factory=list)
    rule_groups: dict = field(default_factory=dict)
    annotations: list = field(default_factory=list)

    def answer(self, method, path, query, body):
        folders = [folder["uid"] for folder in self.folders]
        match method, path:
            case "GET", ["datasources"]:
                return 200, self.datasources
            case "GET", ["folders"]:
                return 200, self.folders
            case "POST", ["folders"]:
                self.folders.append({"uid": f"folder-{len(folders)}", **body})
                return 200, self.folders[-1]
            case "POST", ["dashboards", "db"] if body["folderUid"] in folders:
                uid = body["dashboard"]["uid"]
                if uid in self.dashboards and not body.get("overwrite"):
                    return 412, {"message": "The dashboard has been changed by someone else"}
                self.dashboards[uid] = body["dashboard"]
                return 200, {"uid": uid}
            case _, ["v1", "provisioning", *rest]:
                return self._provision(method, rest, query, body, folders)
            case "GET", ["annotations"]:
                return 200, [a for a in self.annotations if set(query["tags"]) <= set(a["tags"])]
            case "POST", ["annotations"]:
                self.annotations.append({"id": len(self.annotations) + 1, **body})
                return 200, {"id": len(self.annotations)}
            case "PUT", ["annotations", number]:
                self.annotations[int(number) - 1].update(body)
                return 200, {"message": "Annotation updated"}
        return 404, {"message": "Not found"}

    def _provision(self, method, path, query, body, folders):
        points = {point["uid"]: point for point in self.contact_points}
        match method, path:
            case "GET", ["contact-points"]:
                return 200, [each for each in points.values() if each["name"] in query["name"]]
            case "POST", ["contact-points"] if body["uid"] not in points:
                self.contact_points.append(body)
                return 202, body
            case "PUT", ["contact-points", uid] if uid in points:
                points[uid].update(body)
                return 202, {"message": "contactpoint updated"}
            case "PUT", ["folder", folder, "rule-groups", name] if folder in folders:
                receivers = {rule["notification_settings"]["receiver"] for rule in body["rules"]}
                if receivers <= {point["name"] for point in points.values()}:
                    self.rule_groups[folder, name] = body
                    return 200, body
        return 400, {"message": "invalid object specification"}


@contextmanager
def running_grafana():
    """Served below a path, as behind a proxy."""
    grafana = Grafana()

    class Api(BaseHTTPRequestHandler):
        def do_GET(self):
            address = urlsplit(self.path)
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
            path = address.path.removeprefix("/grafana/api/").split("/")
            status, reply = 401, {"message": "Invalid API key"}
            if self.headers["Authorization"] == f"Bearer {TOKEN}":
                status, reply = grafana.answer(self.command, path, parse_qs(address.query), body)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        do_POST = do_PUT = do_GET  # noqa: N815

    with serving(Api) as url:
        grafana.url = f"{url}/grafana"
        yield grafana
