"""What comes before a run's clock starts: the end of any earlier run's queue, and sessions for authed classes."""

import math

from ..judge.failure import describe
from ..model import words
from ..model.plan import Segment
from .recovery import Recovery
from .supervisor import Supervisor

SIGN_INS_RPS = 20.0
MOST_SIGNING_IN_S = 30


async def get_set(supervisor: Supervisor) -> str | None:
    """A sentence, if the run cannot begin."""
    return await _sign_in(supervisor) or await Recovery(supervisor).after_earlier_run()


async def _sign_in(supervisor: Supervisor) -> str | None:
    plan = supervisor.plan
    authed = next((index for index, each in enumerate(plan.classes) if each.kind == "authed"), None)
    if plan.auth is None or authed is None:
        return None
    rate = min(SIGN_INS_RPS, plan.peak_rps)
    useful = min(plan.auth.sessions, math.ceil(2 * plan.peak_rps), math.ceil(rate * MOST_SIGNING_IN_S))
    count = min(len(plan.auth.accounts), max(useful, supervisor.workers))
    await supervisor.send(
        [Segment(-1, rate, 0.0, count / rate, "warmup", only_class=authed, signs_in=True)], stage="signing in"
    )
    tally = supervisor.ledger.unjudged
    if tally.failed and tally.ok:
        how = describe(tally.failures.most_common(1)[0][0])
        supervisor.notes.append(
            f"{tally.failed} of {tally.sent} accounts could not sign in before the run: they {how}."
        )
    if tally.ok or not tally.failed or supervisor.halted:
        return None
    how = describe(tally.failures.most_common(1)[0][0])
    tried = f"{words.counted(tally.sent, 'attempt')} {how}"
    suspect = "auth.token_path or auth.cookie" if tally.failures["no_token"] else "auth.token_url and auth.fields"
    return f"No load was sent, as nobody could sign in: {tried}. Check {suspect}, and the accounts."
