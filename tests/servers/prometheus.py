import json
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from tests.servers import eventually, fetch, free_port, require


@dataclass(frozen=True)
class Prometheus:
    url: str

    def query(self, expression, **parameters):
        """An instant query's result, as a list of (labels, value)."""
        arguments = urlencode({"query": expression, **parameters})
        status, text = fetch(f"{self.url}/api/v1/query?{arguments}")
        assert status == 200, text
        return [
            (row["metric"], float(row["value"][1])) for row in json.loads(text)["data"]["result"]
        ]


@contextmanager
def running_prometheus(folder, targets=(), *, config=None, flags=()):
    """Scrapes the URLs in `targets` twice a second. `config` adds or replaces top-level keys."""
    require("prometheus", "prometheus")
    scraped = [{"targets": [urlsplit(url).netloc for url in targets]}]
    document = {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "scrape_configs": [{"job_name": "riftwatch", "static_configs": scraped}],
        **(config or {}),
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "prometheus.yml").write_text(json.dumps(document), encoding="utf-8")
    address = f"127.0.0.1:{free_port()}"
    command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    with (folder / "prometheus.log").open("ab") as log:
        process = subprocess.Popen(
            [*command, f"--web.listen-address={address}", *flags], cwd=folder, stderr=log
        )

    def ready():
        if process.poll() is not None:
            raise RuntimeError((folder / "prometheus.log").read_text(encoding="utf-8"))
        assert fetch(f"http://{address}/-/ready")[0] == 200

    try:
        eventually(ready)
        yield Prometheus(f"http://{address}")
    finally:
        process.terminate()
        process.wait()


def lint_metrics(text):
    """What `promtool check metrics` objects to: nothing, for a clean page."""
    require("promtool", "prometheus")
    done = subprocess.run(
        ["promtool", "check", "metrics"], input=text, capture_output=True, text=True, check=False
    )
    return (done.stdout + done.stderr).strip() or (done.returncode or "")
