"""The `auth` block -> the requests that open, renew and end a session."""

from dataclasses import replace
from typing import Any

from ..model.plan import Auth, RequestClass
from .problems import Problem
from .requests import Requester
from .traffic_schema import AuthBlock, ClassBlock

_SESSION_NAMES = {"username", "password", "refresh_token"}


def token_header(block: AuthBlock) -> tuple[str, str]:
    """Its name, and what goes before the token."""
    return block.header, (
        "Bearer" if block.header.lower() == "authorization" else ""
    ) if block.scheme is None else block.scheme


def sign_in_request(
    requester: Requester, block: AuthBlock, like: ClassBlock | None = None, share: float = 0.0
) -> RequestClass:
    """`like` is a login class, which may add headers, checks and limits."""
    named = block.fields
    given = {named.username: "{username}", named.password: "{password}", **named.extra}
    if _is_grant(block):
        given = {"grant_type": "password", **_client(block), **given, **({"scope": block.scope} if block.scope else {})}
    return _post(requester, block, "token_url", given, like, share)


def auth_of(requester: Requester, block: AuthBlock, with_authed: bool) -> Auth:
    names = requester.names
    if block.logout and not block.logout_url:
        names.problems.append(Problem(("auth", "logout"), "needs a logout_url"))
    if _is_grant(block) and not block.client_id:
        names.problems.append(Problem(("auth", "mode"), "password_grant needs a client_id"))
    of_session = {**_client(block), "refresh_token": "{refresh_token}"}
    renewal = {"grant_type": "refresh_token", **of_session}
    leaving = of_session if _is_grant(block) or "refresh_path" in block.model_fields_set else {}
    header, scheme = token_header(block)
    return Auth(
        sign_in=sign_in_request(requester, block),
        refresh=_post(requester, block, "token_url", renewal) if _is_grant(block) else None,
        logout=_post(requester, block, "logout_url", leaving) if block.logout and block.logout_url else None,
        accounts=names.accounts,
        sessions=block.sessions,
        token_path=names.json_path(block.token_path or "access_token", ("auth", "token_path")),
        refresh_path=names.json_path(block.refresh_path, ("auth", "refresh_path")),
        header=header,
        scheme=scheme,
        cookie=block.cookie,
        # A failed sign-in may set a cookie too, so one is trusted unnamed only where requests go on to prove it.
        guesses_cookie=with_authed and not (block.token_path or block.cookie or _is_grant(block)),
    )


def _is_grant(block: AuthBlock) -> bool:
    return block.mode == "password_grant" or (block.mode is None and bool(block.client_id))


def _client(block: AuthBlock) -> dict[str, str]:
    return {key: value for key in ("client_id", "client_secret") if (value := getattr(block, key))}


def _post(
    requester: Requester,
    block: AuthBlock,
    key: str,
    given: dict[str, Any],
    like: ClassBlock | None = None,
    share: float = 0.0,
) -> RequestClass:
    body: dict[str, Any] = {"json_": given}
    if block.body == "form":
        body = {
            "form": {
                name: [str(value).lower() if isinstance(value, bool) else str(value)] for name, value in given.items()
            }
        }
    posted = (like or ClassBlock(name="sign-in")).model_copy(
        update={**body, "method": "POST", "follow_redirects": False, "pool": None}
    )
    loc = ("auth",) if like is None else requester.selection.loc_of(like)
    with requester.names.supplying(_SESSION_NAMES):
        spec = requester.request(posted, loc, share, (getattr(block, key) or "/", ("auth", key)))
    return replace(spec, probed=False)
