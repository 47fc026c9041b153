"""Reads URLs and `bypass` values. Errors never quote them, since they may hold credentials."""

import ipaddress
import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from ..model.hosts import canonical_host
from ..model.plan import DEFAULT_PORTS


class Url(NamedTuple):
    scheme: str
    host: str
    port: int
    path: str
    query: str
    credentials: str | None


def parse_url(text: str) -> Url:
    example = "such as http://localhost:8000"
    if re.search(r"[\x00-\x1f\x7f]", text.strip()):
        raise ValueError("has a line break or another control character; remove it")
    try:
        parts = urlsplit(text.strip())
        port = parts.port
    except ValueError:
        raise ValueError(f"has a bad host or port; write a URL {example}") from None
    if parts.scheme not in DEFAULT_PORTS:
        raise ValueError(f"must start with http:// or https://, {example}")
    host = canonical_host(parts.hostname or "")
    if not _is_host(host) or port == 0 or "\\" in parts.netloc:
        raise ValueError(f"has a bad host or port; write a URL {example}")
    credentials = None if parts.username is None else f"{unquote(parts.username)}:{unquote(parts.password or '')}"
    return Url(parts.scheme, host, port or DEFAULT_PORTS[parts.scheme], parts.path, parts.query, credentials)


def parse_base_url(text: str) -> Url:
    url = parse_url(text)
    if url.query:
        raise ValueError("has a query; move that to a class's path")
    return url


def parse_bypass(text: str) -> tuple[str, str, int | None]:
    """The host, and the address and port to reach it at."""
    named, _, address = (part.strip() for part in text.partition("="))
    with_port = re.fullmatch(r"(\[.+\]|[^:]+):([0-9]{1,5})", address)
    host, port = canonical_host(named), int(with_port[2]) if with_port else None
    address = canonical_host(with_port[1] if with_port else address)
    if not (_is_host(host) and _is_host(address) and (port is None or 0 < port < 65536)):
        raise ValueError('must be "host=address", such as "www.example.test=10.0.0.11"')
    return host, address, port


def parse_upstream(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"(\[.+\]|[^:]+):([0-9]{1,5})", text.strip())
    if not (found and _is_host(host := canonical_host(found[1])) and 0 < int(found[2]) < 65536):
        raise ValueError('must be "host:port", such as "127.0.0.1:6379"')
    return host, int(found[2])


def host_of(authority: str) -> str:
    return canonical_host(re.sub(r":[0-9]+$", "", authority))


def _is_host(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return re.fullmatch(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*", host) is not None
    return True
