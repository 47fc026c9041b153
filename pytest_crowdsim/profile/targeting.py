"""A target as it was written -> where connections go."""

import os
import sys
from collections.abc import Callable

from ..model.errors import UsageError
from ..model.held import Held
from ..model.plan import Command, Target
from ..model.urls import encode_path
from .addresses import Url, host_of, parse_base_url, parse_bypass
from .calls import calls_by_class
from .faults import routes
from .schema import TargetBlock
from .selection import Selection

DEFAULT_READY_TIMEOUT_S = 30.0

FixtureReader = Callable[[str], object]


def url_of(block: TargetBlock, read_fixture: FixtureReader) -> Url:
    if block.base_url:
        return parse_base_url(block.base_url)
    if block.unix_socket and not block.fixture:
        return parse_base_url("http://localhost")
    if not block.fixture:
        return Url("http", "127.0.0.1", 0, "", "", None)  # a command's port is picked when it starts
    value = read_fixture(block.fixture)
    try:
        return parse_base_url(str(getattr(value, "url", value)))
    except ValueError as error:
        raise UsageError(f"The fixture {block.fixture} must give a URL, or an object with .url: it {error}.") from None


def target_of(selection: Selection, block: TargetBlock, url: Url) -> Target:
    folder = selection.reading.document.folder
    command = bypass = None
    if block.command:
        argv, stop = (
            tuple(argument.replace("{python}", sys.executable) for argument in arguments)
            for arguments in (block.command, block.stop or ())
        )
        command = Command(argv, stop, tuple(block.env.items()), str(folder / (block.cwd or "")))
    elif block.bypass:
        host, address, port = parse_bypass(block.bypass)
        if url.host not in (host, address):
            raise UsageError(f"bypass names {host}, so it would never apply to {url.host}; name that host.")
        bypass = (address, port or url.port) if host == url.host else None
    certificate = [block.client_cert] if isinstance(block.client_cert, str) else block.client_cert or []
    waits = bool(command or block.ready_path or block.app is not None)
    calls = calls_by_class(block, selection.reading.block) if block.call is not None else {}
    declared = (*block.hosts, *(selection.overrides.hosts or ()))
    return Target(
        scheme=url.scheme,
        host=url.host,
        port=url.port,
        prefix=encode_path(url.path.rstrip("/")),
        name=selection.target_name,
        command=command,
        proxies=tuple(routes(selection.reading.block).values()),
        app=None if block.app is None else Held.of(block.app, str(folder)),
        calls=tuple((name, Held.of(each, str(folder))) for name, each in calls.items()),
        hosts=tuple(host_of(each.rpartition("//")[2].partition("/")[0].rpartition("@")[2]) for each in declared),
        host_header=block.host_header,
        bypass=bypass,
        unix_socket=_socket_path(selection, block),
        http2=block.http2 if selection.overrides.http2 is None else selection.overrides.http2,
        insecure=block.insecure if selection.overrides.insecure is None else selection.overrides.insecure,
        ca_file=str(folder / block.ca_file) if block.ca_file else None,
        client_cert=tuple(str(folder / name) for name in certificate),
        ready_path=encode_path(block.ready_path) if block.ready_path else None,
        ready_timeout_s=block.ready_timeout or (DEFAULT_READY_TIMEOUT_S if waits else 0.0),
    )


def _socket_path(selection: Selection, block: TargetBlock) -> str | None:
    if given := selection.overrides.unix_socket:
        if block.command:
            raise UsageError("unix_socket does not apply to a command, which is reached on its {port}; remove it.")
        return os.path.abspath(given)
    return str(selection.reading.document.folder / block.unix_socket) if block.unix_socket else None
