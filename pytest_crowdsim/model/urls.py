"""Percent-encoding for request targets."""

import re
from urllib.parse import quote

SIGNS_OUT = re.compile(r"(?<![a-z])(log|sign)[-_]?(out|off)(?![a-z])", re.IGNORECASE)
_NEEDS_ENCODING = re.compile(r"[^A-Za-z0-9\-._~!$&'()*+,;=:@/?\[\]%]+|%(?![0-9A-Fa-f]{2})")


def encode_path(path: str) -> str:
    """Encode what is not encoded yet, so `%2F` stays as it is. A fragment is never sent."""
    if not _NEEDS_ENCODING.search(path):
        return path
    return _NEEDS_ENCODING.sub(lambda match: quote(match[0], errors="surrogateescape"), path.partition("#")[0])


def lasting_url(base_url: str) -> str:
    """Without the port that a command or a fixture picks anew for each run."""
    return re.sub(r"(//(?:127\.0\.0\.1|localhost|\[::1\])):[3-6]\d{4}\b", r"\1", base_url)
