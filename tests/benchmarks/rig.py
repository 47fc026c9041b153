"""nginx on one core, a generator on another, and the mix that every generator sends."""

import json
import os
import resource
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path

import trustme

WEIGHTS, PATHS = (6, 3, 1), 400
CROWDSIM = [sys.executable, "-m", "pytest_crowdsim"]
GENERATOR_CORE, SERVER_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))

NGINX = """
daemon off;
pid nginx.pid;
error_log /dev/null;
worker_rlimit_nofile 19000;
events { worker_connections 18000; }
http {
    access_log off;
    keepalive_requests 1000000000;
    open_file_cache max=4;
    ssl_certificate site.pem;
    ssl_certificate_key site.pem;
    add_header X-Edge-Cache HIT;
    add_header X-Origin-Cache MISS;
    server {
        listen 127.0.0.1:%(http)d backlog=8192;
        listen 127.0.0.1:%(https)d ssl backlog=8192;
        listen 127.0.0.1:%(h2)d ssl http2;
        root .;
        location /small/ { return 200 "some words"; }
        location /unique/ { add_header X-Edge-Cache HIT; add_header X-Request-Id $request_id; return 200 "some words"; }
        location /large/ { rewrite ^ /page break; }
        location = /orders { default_type application/json; return 200 '{"ok": true, "order": {"id": 1234}}'; }
        location = /start { add_header Set-Cookie "s=$request_id; Path=/"; return 200 '{"token": "$request_id"}'; }
        location = /status { stub_status; }
    }
}
"""


@dataclass(frozen=True)
class Scenario:
    listener: str
    folder: str
    keys: dict = field(default_factory=dict)  # of the profile, in place of the usual mix
    requests_each: int = 1  # in an arrival

    @property
    def paths(self):
        return [f"/{self.folder}/{number}" for number in range(PATHS)]


ORDER = {
    "name": "order",
    "path": "/orders",
    "json": {"sku": "{sku}", "customer": "{name}", "reference": "{tag}"},
    "check": {"json": "ok", "equals": True},
}
VISIT = {
    "think_time": {"min_ms": 0, "max_ms": 0},
    "steps": [
        {"name": "start", "path": "/start", "extract": {"token": {"json": "token"}}},
        {"name": "view", "path": "/small/{sku}"},
        ORDER | {"headers": {"X-Token": "{token}"}, "extract": {"id": {"json": "order.id"}}},
        {"name": "receipt", "path": "/small/{id}", "check": {"text": "words"}},
    ],
}
SCENARIOS = {
    "small HTTP": Scenario("http", "small"),
    "small HTTP, an id in every answer": Scenario("http", "unique"),
    "small HTTPS": Scenario("https", "small"),
    "45 KB HTTPS": Scenario("https", "large"),
    "small HTTP/2": Scenario("h2", "small"),
    "templated POST": Scenario("http", "orders", {"classes": [ORDER], "data": {"rows": "rows.csv"}}),
    "journey": Scenario("http", "journey", {"journey": VISIT, "data": {"rows": "rows.csv"}}, requests_each=4),
}


@dataclass(frozen=True)
class Cost:
    requests: int  # as nginx counted them
    cpu_s: float  # of the whole process tree, start-up included
    output: str

    @property
    def per_cpu_second(self):
        return self.requests / self.cpu_s


@dataclass(frozen=True)
class Rig:
    folder: Path
    ports: dict

    def url(self, scenario):
        return f"{'http' if scenario.listener == 'http' else 'https'}://127.0.0.1:{self.ports[scenario.listener]}"

    def load_command(self, scenario, rate, seconds):
        profile = {
            "target": {"base_url": self.url(scenario), "insecure": True, "http2": scenario.listener == "h2"},
            "classes": [{"name": f"w{weight}", "weight": weight, "pool": "all"} for weight in WEIGHTS],
            "pools": {"all": scenario.paths},
            "cache_headers": [{"header": "X-Edge-Cache"}, {"header": "X-Origin-Cache"}],
            "slo": {"max_p95_ms": 250},
            "safety": {"allow_hosts": ["127.0.0.1"], "safe_peak_rps": 500_000},
        }
        (self.folder / "mix.json").write_text(json.dumps(profile | scenario.keys))
        pace = [f"--rate={rate / scenario.requests_each:.0f}", f"--duration={seconds}"]
        shape = "journey" if "journey" in scenario.keys else "mix"
        return [*CROWDSIM, "load", "mix.json", "--json", "--workers=1", f"--shape={shape}", *pace]

    def start(self, command, **env):
        pinned = ["taskset", "--cpu-list", str(GENERATOR_CORE), *command]
        env = os.environ | {"CROWDSIM_OUT": str(self.folder / "out")} | env
        return subprocess.Popen(
            pinned, cwd=self.folder, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )

    def measure(self, command, **env):
        requests, cpu_s = self._served(), _children_cpu_s()
        with self.start(command, **env) as generator:
            output = generator.stdout.read()
        return Cost(self._served() - requests, _children_cpu_s() - cpu_s, output)

    def _served(self):
        status = HTTPConnection("127.0.0.1", self.ports["http"])
        status.request("GET", "/status")
        return int(status.getresponse().read().splitlines()[2].split()[2])


def _children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def rig():
    with tempfile.TemporaryDirectory() as name:
        folder, ports = Path(name), {listener: free_port() for listener in ("http", "https", "h2")}
        folder.chmod(0o755)  # nginx's worker is another user
        (folder / "nginx.conf").write_text(NGINX % ports)
        (folder / "rows.csv").write_text("sku,name\n" + "".join(f"{n},Customer {n}\n" for n in range(PATHS)))
        (folder / "page").write_bytes(os.urandom(45 * 1024))
        trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
        with subprocess.Popen(
            ["taskset", "--cpu-list", str(SERVER_CORE), "nginx", "-p", name, "-c", "nginx.conf"]
        ) as nginx:
            try:
                time.sleep(1)
                yield Rig(folder, ports)
            finally:
                nginx.terminate()
