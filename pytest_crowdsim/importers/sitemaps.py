"""One sitemap's entries: XML or plain text, gzipped or not."""

import zlib
from typing import NamedTuple
from xml.etree import ElementTree

from ..profile.files import Unreadable, decoded

MOST_BYTES = 50 * 2**20  # the protocol's own limit


class Sitemap(NamedTuple):
    pages: list[str]
    children: list[str]


def read_sitemap(data: bytes) -> Sitemap:
    if data[:2] == b"\x1f\x8b":
        try:
            data = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(data, MOST_BYTES + 1)
        except zlib.error:
            raise Unreadable("its gzip is damaged") from None
    if len(data) > MOST_BYTES:
        raise Unreadable("it is over the limit of 50 MB")
    if b"<" not in data.lstrip()[:6]:
        return Sitemap([line.strip() for line in decoded(data).splitlines() if line.strip()], [])
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise Unreadable("it declares XML entities, which no sitemap needs")
    try:
        root = ElementTree.fromstring(data.removeprefix(b"\xef\xbb\xbf").lstrip(b" \t\r\n"))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        page = b"<html" in data[:2000].lower()
        raise Unreadable("it is an HTML page" if page else f"it is not valid XML ({error})") from None
    if root.tag.rpartition("}")[2] not in ("urlset", "sitemapindex"):
        raise Unreadable("it is XML or HTML, but no urlset or sitemapindex")
    pages, children = (
        [(each.findtext("{*}loc") or "").strip() for each in root.iterfind(f"{{*}}{tag}")] for tag in ("url", "sitemap")
    )
    return Sitemap(list(filter(None, pages)), list(filter(None, children)))
