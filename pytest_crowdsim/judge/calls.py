"""What a run on a callable adds to its verdict."""

from ..model import words
from ..model.summary import Diagnosis, LoadResult
from .knee import refused

_UNBLOCK = "await that work, or make the function a plain one so that it runs in a thread"


def take_findings(result: LoadResult, blocked: str | None, raised: str | None, unfinished: str | None) -> None:
    result.wire = None
    if blocked and result.verdict != "interrupted":
        # The loop also keeps our time, so no figure of this run can be trusted.
        result.verdict, result.reason = "fail", words.sentence(f"{blocked}; {_UNBLOCK}")
        result.generator_ok, result.drop_diagnosis = False, Diagnosis("target", blocked, _UNBLOCK)
        result.knee, result.comparison = refused(blocked, _UNBLOCK), None
        return
    lost = result.cut + result.errors.get("timeout", 0)
    if lost and result.verdict == "fail":
        result.reason += f" {words.counted(lost, 'call')} had not returned when we gave up waiting."
    samples = (raised, lost and unfinished and f"A call that did not return was here:\n{unfinished}")
    result.target_output = "\n".join(filter(None, (result.target_output, *samples))).rstrip() or None  # type: ignore[arg-type]
