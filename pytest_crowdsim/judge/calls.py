"""What a run on a callable adds to its verdict."""

from dataclasses import replace

from ..model import words
from ..model.summary import Diagnosis, LoadResult
from .fault import FIXES_FOR_CALLS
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
    never_overloaded = result.kind == "load" and all(step.state == "clean" for step in result.per_step)
    if never_overloaded and result.verdict == "pass" and result.errors.get("timeout"):
        result.verdict, result.reason = "fail", "Every call must return within its timeout."
    for usual, instead in FIXES_FOR_CALLS.items():
        result.reason = result.reason.replace(usual, instead)
        if result.drop_diagnosis and result.drop_diagnosis.fix == usual:
            result.drop_diagnosis = replace(result.drop_diagnosis, fix=instead)
    if lost and result.verdict in ("fail", "pass"):
        result.reason += f" {words.counted(lost, 'call')} had not returned when we gave up waiting."
    samples = (raised, lost and unfinished and f"A call that did not return was here:\n{unfinished}")
    result.target_output = "\n".join(filter(None, (result.target_output, *samples))).rstrip() or None  # type: ignore[arg-type]
