"""What a sign-in's answer gives: a token or a session cookie, and how long it lasts."""

import base64
import json
import re
from contextlib import suppress
from time import time

from ..model.plan import Auth
from .cookies import Jar
from .filling import Values
from .redirects import leads_to_sign_in
from .replies import Reply, Unreadable
from .scripts import Credentials

_SESSION_COOKIE = re.compile(r"(?!.*[cx]srf).*(sess|sid|auth|token|jwt|log|identity)", re.IGNORECASE)
_PASSWORD_FIELD = re.compile(r"""type=["']?password""", re.IGNORECASE)
_USABLE = re.compile(r"[!-~]+")


def credentials_in(auth: Auth, reply: Reply, jar: Jar, values: Values) -> Credentials | None:
    """Any refresh token goes into `values`."""
    values.setdefault("refresh_token", "")
    with suppress(Unreadable):
        if isinstance(refresh := reply.at(auth.refresh_path), str):
            values["refresh_token"] = refresh
        if not auth.cookie and isinstance(token := reply.at(auth.token_path), str) and _USABLE.fullmatch(token):
            return auth.header, f"{auth.scheme} {token}".strip()
        # A form that is shown again has refused us, whatever cookie came with it.
        if leads_to_sign_in(reply.header("location") or "") or _PASSWORD_FIELD.search(reply.text()):
            return None
    guessed = auth.guesses_cookie and any(map(_SESSION_COOKIE.match, jar.names))
    return ("Cookie", jar.header()) if guessed or auth.cookie in jar.names else None


def life_s(auth: Auth, reply: Reply, credentials: Credentials) -> float | None:
    for path in ((*auth.token_path[:-1], "expires_in"), ("expires_in",)):
        with suppress(TypeError, ValueError, OverflowError, Unreadable):
            if (seconds := float(reply.at(path))) > 0:
                return seconds
    with suppress(LookupError, TypeError, ValueError, OverflowError):  # a JWT says it itself
        claims = json.loads(base64.urlsafe_b64decode(credentials[1].split(".")[1] + "=="))
        if (seconds := float(claims["exp"] - claims.get("iat", time()))) > 0:
            return seconds
    return None
