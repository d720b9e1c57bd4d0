"""Running the monitor, with Debian's node_exporter and Prometheus on loopback."""

import contextlib
import json
import shutil
import socket
import subprocess
import time
import urllib.parse
import urllib.request

from support import ARCHITECTURE, ENVIRONMENT, ROOT, unpacked


def eventually(look, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(OSError):
            if found := look():
                return found
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextlib.contextmanager
def running(*command, env=None, **options):
    with subprocess.Popen(
        [str(word) for word in command], env=ENVIRONMENT | (env or {}), text=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def collector(name):
    """Debian's program, unpacked, since installing it would start a service."""
    return (
        shutil.which(name)
        or unpacked(ARCHITECTURE, "prometheus", "prometheus-node-exporter") / "usr/bin" / name
    )


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


@contextlib.contextmanager
def prometheus(textfiles, directory):
    """Scrapes the directory `textfiles`. Yields a function that answers a query."""
    exporter, server = free_address(), free_address()
    scrape = {"job_name": "node", "scrape_interval": "200ms", "static_configs": [{"targets": [exporter]}]}
    (directory / "prometheus.yml").write_text(json.dumps({"scrape_configs": [scrape]}))

    def query(expression):
        address = f"http://{server}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as answer:
            return json.load(answer)["data"]["result"]

    collectors = (
        "--collector.disable-defaults",
        "--collector.textfile",
        f"--collector.textfile.directory={textfiles}",
    )
    storage = ("--config.file=prometheus.yml", "--storage.tsdb.path=data")
    quiet = {"stderr": subprocess.DEVNULL}
    with (
        running(
            collector("prometheus-node-exporter"), f"--web.listen-address={exporter}", *collectors, **quiet
        ),
        running(collector("prometheus"), f"--web.listen-address={server}", *storage, cwd=directory, **quiet),
    ):
        yield query


def dashboard_queries():
    """With the variables filled in as Grafana would."""
    panels = json.loads((ROOT / "packaging/monitoring/grafana-dashboard.json").read_text())["panels"]
    return [
        target["expr"].replace("$instance", ".*").replace("$job_id", ".*").replace("$__rate_interval", "1m")
        for panel in panels
        for target in panel.get("targets", [])
    ]
