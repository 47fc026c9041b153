"""How requests failed: the commonest status or error, and whether it sits on some classes or on all."""

from collections.abc import Sequence

from ..model import words
from ..model.plan import Plan
from ..model.slices import Tally
from ..model.summary import FailureMode

LEAST_SHARE = 0.005
AFFECTED = 0.25  # of the worst class's share

ERRORS = {
    "timeout": "timed out",
    "connect": "could not connect",
    "tls": "failed in TLS, as when client_cert is missing",
    "closed": "had their connection closed with no answer",
    "reset": "had their connection reset",
    "truncated": "got an answer that was cut short",
    "protocol": "got an answer that is not HTTP",
    "endless_header": "got headers that never ended",
    "endless_body": "got a body that never ended",
    "refused": "were refused a stream again and again",
    "redirect": "were redirected to another origin, a sign-in page or a loop",
    "unreadable": "got a body that is over 16 MB or cannot be decompressed, so it could not be checked",
    "no_token": "got an answer with no usable token or session cookie",
    "no_account": "had no account left, since each one's password was refused",
    "sign_in": "had no token, since signing in failed",
    "injected_abort": "were aborted by our own fault",
    "injected_drop": "were lost by our own fault",
    "logout": "signed in but could not sign out",
}


def describe(cause: int | str) -> str:
    if cause == 429:
        return "got HTTP 429, a rate limit and not capacity"
    if isinstance(cause, int):
        return f"got HTTP {cause}"
    kind, _, name = cause.partition(":")
    return {"check": f'failed the check "{name}"', "extract": f"had no {name} to extract"}.get(kind) or ERRORS.get(
        cause, f"raised {cause}"
    )


def failure_mode(plan: Plan, classes: Sequence[Tally], total: Tally, aborted: bool) -> FailureMode | None:
    if not total.failed:
        return None
    cause, times = total.failures.most_common(1)[0]
    if times / total.sent < LEAST_SHARE and not aborted:
        return None
    shares = {
        each.name: tally.failures[cause] / tally.sent
        for each, tally in zip(plan.classes, classes, strict=True)
        if tally.sent
    }
    affected = [name for name, share in shares.items() if share >= AFFECTED * max(shares.values())]
    everywhere = len(affected) == len(shares)
    where = ""
    if len(shares) > 1:
        some = f"concentrated in class {words.listed(affected)} (a pool or route)"
        where = ", in every class (the system)" if everywhere else f", {some}"
    return FailureMode(
        cause=str(cause),
        share=times / total.sent,
        classes=affected,
        scope="system" if everywhere else "classes",
        reason=f"{words.share(times / total.sent)} of requests {describe(cause)}{where}",
    )
