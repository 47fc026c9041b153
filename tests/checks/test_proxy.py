import socket
import time
from http.client import HTTPConnection

import pytest

from tests.support.server import answer

BIG = bytes(range(256)) * 20_000


@pytest.fixture
def proxy(crowdsim_proxy, server):
    server.routes |= {"/big": [answer(body=BIG)], "/page": [answer(body=BIG[:25_000])]}
    return crowdsim_proxy(f"127.0.0.1:{server.port}", allow_hosts=["127.0.0.1"])


@pytest.fixture
def client(proxy):
    connection = HTTPConnection(proxy.address, timeout=3)
    get(connection)
    yield connection
    connection.close()


def get(client, path="/"):
    client.request("GET", path)
    return client.getresponse().read()


def test_it_carries_a_large_answer_whole(client):
    assert get(client, "/big") == BIG


@pytest.mark.parametrize(("kind", "amount"), [("latency", 200), ("bandwidth", 1000), ("jitter", 400)])
def test_it_slows_an_answer_without_spoiling_it(proxy, client, kind, amount):
    with proxy.impose(kind, amount), proxy.impose("latency", 1):
        started = time.monotonic()
        assert get(client, "/page") == BIG[:25_000]
    assert time.monotonic() - started >= 0.19


@pytest.mark.parametrize(("kind", "error"), [("down", ConnectionRefusedError), ("reset", ConnectionResetError)])
def test_it_cuts_old_connections_and_new_ones_until_the_fault_is_lifted(proxy, client, kind, error):
    with proxy.impose(kind):
        for expected in (ConnectionError, error):
            with pytest.raises(expected):
                get(client)
            client.close()
    assert get(client) == b"fine"


def test_a_black_hole_holds_data_until_it_is_lifted(proxy, server):
    with socket.create_connection((proxy.host, proxy.port), timeout=0.2) as client:
        with proxy.impose("black_hole"):
            client.sendall(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n")
            with pytest.raises(TimeoutError):
                client.recv(99)
            assert not server.requests
        client.settimeout(3)
        assert client.recv(99).endswith(b"fine")
