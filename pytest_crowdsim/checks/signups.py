"""`signups.json`: every account that a run tried to make, since we delete none of them."""

import json
from pathlib import Path

from ..archive.files import write
from ..model import words
from ..model.plan import Plan
from ..model.scripts import Slot

SIGNUPS = "signups.json"


class Signups:
    def __init__(self, plan: Plan, path: Path, tag: str) -> None:
        patterns = [each.fills.email for each in plan.classes if each.fills and each.fills.email]
        self.emails: list[str] = []
        self._path = path
        self._globs = sorted(
            {
                "".join(
                    part.decode() if not isinstance(part, Slot) else f"{tag}-*" if part.name == "tag" else "*"
                    for part in pattern
                )
                for pattern in patterns
            }
        )

    def save(self, complete: bool) -> None:
        """Also before the load, so that the globs are there even if this process is killed."""
        if self._globs:
            listed = {"globs": self._globs, "complete": complete, "count": len(self.emails), "accounts": self.emails}
            write(self._path, json.dumps(listed, indent=1) + "\n", private=True)

    @property
    def notes(self) -> list[str]:
        made = f"This run tried to make {words.counted(len(self.emails), 'account')}, and they still exist."
        return [f"{made} {self._path.name} lists them; it is private, so do not publish it."] if self.emails else []
