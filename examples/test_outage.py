"""Does the shop come back after Redis has gone for five seconds? This needs `redis-server` and `pip install redis`."""

import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

redis = pytest.importorskip("redis")


@pytest.fixture(scope="module")
def redis_port():
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]) as server:
        time.sleep(0.5)
        yield port
        server.terminate()


def outage(crowdsim, redis_port, version, **options):
    profile = {
        "proxies": {"redis": f"127.0.0.1:{redis_port}"},
        "target": {
            "command": "{python} baskets.py {port} {proxy.redis.port} " + version,
            "cwd": str(Path(__file__).parent),
        },
        "classes": [{"name": "browse", "path": "/"}, {"name": "basket", "path": "/basket"}],
    }
    return crowdsim.chaos(
        profile,
        rate=100,
        healthy="2s",
        faults=[{"type": "down", "proxy": "redis", "for": "5s"}],
        expect={"classes": {"browse": {"max_failed_rate": 0}}},
        recovery={"within": "2s", "window": "2s"},
        **options,
    )


def test_the_shop_reconnects(crowdsim, redis_port):
    assert outage(crowdsim, redis_port, "sound").chaos.recovery_ms < 1000


def test_a_leaking_pool_is_caught(crowdsim, redis_port):
    assert "had not recovered" in outage(crowdsim, redis_port, "leaky", enforce=False).reason
