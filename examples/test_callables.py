"""Anything that Python can call is a target. The gRPC and WebSocket examples need `pip install grpcio websockets`."""

import asyncio
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest


def test_a_database_query(crowdsim, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database, database:
        database.execute("create table product (id integer primary key)")
        database.executemany("insert into product values (?)", [(number,) for number in range(1000)])

    def count_products():
        with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
            assert database.execute("select count(*) from product").fetchone() == (1000,)

    assert crowdsim.load(count_products, rate=200, duration="1s").failed_rate == 0


def test_a_shell_command(crowdsim):
    def run_it():
        subprocess.run([sys.executable, "-S", "-c", "pass"], check=True)

    assert crowdsim.load(run_it, rate=5, duration="1s").failed_rate == 0


def test_a_grpc_service(crowdsim):
    grpc = pytest.importorskip("grpc")
    methods = {"Echo": grpc.unary_unary_rpc_method_handler(lambda request, _context: request)}
    server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler("shop.Till", methods)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
            echo = channel.unary_unary("/shop.Till/Echo")
            run = crowdsim.load(lambda: echo(b"ping", timeout=1), hosts=["127.0.0.1"], rate=100, duration="1s")
    finally:
        server.stop(None).wait()
    assert run.failed_rate == 0


def test_a_websocket_exchange(crowdsim):
    websockets = pytest.importorskip("websockets", minversion="15")

    async def echo(connection):
        async for message in connection:
            await connection.send(message)

    async def test():
        async with websockets.serve(echo, "127.0.0.1", 0) as server:
            url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"

            async def exchange():
                async with websockets.connect(url, proxy=None) as connection:
                    await connection.send("ping")
                    assert await connection.recv() == "ping"

            return await crowdsim.aio.load(exchange, hosts=[url], rate=50, duration="1s")

    assert asyncio.run(test()).failed_rate == 0
