"""Reads the files that users hand us."""

import json
from pathlib import Path


class Unreadable(Exception):
    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line

    def at(self, name: str) -> str:
        return f"{name}{f':{self.line}' if self.line else ''}: {self}"


def read_bytes(path: Path, most_mb: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(most_mb * 2**20 + 1)
    except FileNotFoundError:
        raise Unreadable("there is no such file; check the path") from None
    except OSError as error:
        raise Unreadable(f"it cannot be read ({error.strerror}); check the path and its permissions") from None
    if len(data) > most_mb * 2**20:
        raise Unreadable(f"it is over the limit of {most_mb} MB; make it smaller")
    return data


def read_text(path: Path, most_mb: int) -> str:
    return decoded(read_bytes(path, most_mb))


def decoded(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise Unreadable("it is not UTF-8 text; save it as UTF-8", data.count(b"\n", 0, error.start) + 1) from None
