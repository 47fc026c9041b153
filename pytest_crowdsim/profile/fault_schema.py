"""The keys of a chaos check's faults, and of a profile's proxies."""

import shlex
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, WithJsonSchema

from .values import Block, Duration, Line, Milliseconds, Name, Pause, Rate, Share

MOST_FAULTS = 100


class Opaque:
    """Carries a test's own object through validation, which would take a dataclass apart."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _named_or_opaque(value: Any) -> Any:
    return value if value is None or isinstance(value, str | Opaque) else Opaque(value)


Words = Annotated[
    list[Line],
    BeforeValidator(lambda value: shlex.split(value) if isinstance(value, str) else value),
    WithJsonSchema({"type": ["string", "array"]}),
]
Object = Annotated[Any, BeforeValidator(_named_or_opaque), WithJsonSchema({"type": "string"})]
FaultType = Literal[
    "latency", "abort", "drop", "jitter", "bandwidth", "reset", "black_hole", "down", "pause", "kill", "restart"
]


class FaultBlock(Block):
    type: FaultType | None = Field(default=None, description="Leave it out for start and stop, or a context.")
    name: Name | None = Field(default=None, description="What the report calls it.")
    proxy: Object = Field(default=None, description="One of the profile's proxies.")
    ms: Milliseconds | None = Field(default=None, description="Of latency or jitter.")
    kbps: Rate | None = Field(default=None, description="The bandwidth of each connection, in kilobits a second.")
    probability: Share | None = Field(default=None, description="The share of our own requests. Default: 100%.")
    start: Words | None = Field(default=None, description="A command that begins a fault of your own.")
    stop: Words | None = Field(default=None, description="The command that lifts it.")
    context: Object = Field(default=None, description='A context manager, or "package.module:name" of what makes one.')
    at: Pause = Field(default=0, description="From the start of the fault phase.")
    for_: Duration | None = Field(default=None, alias="for", description="Default: to the end of that phase.")


def _bare_context(value: Any) -> Any:
    return {"context": value} if hasattr(value, "__enter__") or callable(value) else value


Faults = Annotated[list[Annotated[FaultBlock, BeforeValidator(_bare_context)]], Field(max_length=MOST_FAULTS)]


class ProxyBlock(Block):
    upstream: str | None = Field(default=None, description="HOST:PORT of the dependency.")
    listen: Annotated[int, Field(ge=1, le=65535)] | None = Field(default=None, description="Default: a free port.")


Proxies = dict[
    Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")],
    Annotated[
        ProxyBlock,
        BeforeValidator(
            lambda value: {"upstream": value} if isinstance(value, str) else value,
            json_schema_input_type=ProxyBlock | str,
        ),
    ],
]
