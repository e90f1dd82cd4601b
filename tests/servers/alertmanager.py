import json
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from tests.servers import eventually, fetch, free_port, require


@dataclass(frozen=True)
class Alertmanager:
    address: str
    delivered: list  # each alert that has reached the webhook


@contextmanager
def serving(handler):
    """The address of a server on loopback that answers with this handler class."""
    quiet = type("Quiet", (handler,), {"log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), quiet) as server:
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def running_alertmanager(folder):
    """It sends each alert at once to a webhook of its own."""
    require("prometheus-alertmanager", "prometheus-alertmanager")
    delivered = []

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            delivered.extend(body["alerts"])
            self.send_response(200)
            self.end_headers()

    def ready():
        if process.poll() is not None:
            raise RuntimeError((folder / "alertmanager.log").read_text(encoding="utf-8"))
        assert fetch(f"http://{address}/-/ready")[0] == 200

    folder.mkdir(parents=True, exist_ok=True)
    address = f"127.0.0.1:{free_port()}"
    command = ["prometheus-alertmanager", "--config.file=alertmanager.yml", "--storage.path=data"]
    command += [f"--web.listen-address={address}", "--cluster.listen-address="]
    with serving(Webhook) as url, (folder / "alertmanager.log").open("ab") as log:
        config = {
            "route": {"receiver": "hook", "group_by": ["..."], "group_wait": "0s"},
            "receivers": [{"name": "hook", "webhook_configs": [{"url": url}]}],
        }
        (folder / "alertmanager.yml").write_text(json.dumps(config), encoding="utf-8")
        process = subprocess.Popen(command, cwd=folder, stderr=log)
        try:
            eventually(ready)
            yield Alertmanager(address, delivered)
        finally:
            process.terminate()
            process.wait()
