"""Writes a file so that a reader sees all of it or none."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[TextIO]:
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}")
    try:
        with draft.open("x", encoding="utf-8", errors="replace", newline="\n") as file:
            if private:
                draft.chmod(0o600)
            yield file
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, text: str, private: bool = False) -> None:
    with replacing(path, private) as file:
        file.write(text)
