"""Tallies -> the figures of a summary."""

import math
from collections.abc import Sequence
from typing import Any

from ..model.histogram import Histogram
from ..model.plan import Plan
from ..model.slices import Tally, Wire
from ..model.summary import ClassFigures, Percentiles, StepFigures, WireFigures
from .steps import Step

CURVE = (0.0, 25.0, 50.0, 75.0, 90.0, 95.0, 97.5, 99.0, 99.5, 99.9, 99.99, 99.999)


class Figures:
    def __init__(self, plan: Plan, with_latency: bool) -> None:
        self._plan = plan
        self._with_latency = with_latency

    def counts(self, tally: Tally, arrivals: Tally | None = None) -> dict[str, Any]:
        """`arrivals` are a journey's sessions."""
        counted = arrivals or tally
        timed = tally.sent and self._with_latency
        return {
            "arrivals": counted.arrivals,
            "ok": counted.ok,
            "failed": counted.failed,
            "dropped": counted.dropped,
            "cut": counted.cut,
            "requests": tally.requests,
            "failed_rate": tally.failed_rate,
            "over_guillotine_rate": (
                tally.latency.count_above(self._plan.slo.guillotine_ms) / tally.sent if timed else None
            ),
            "statuses": {str(status): times for status, times in sorted(tally.statuses.items()) if status},
            "errors": {cause: times for cause, times in tally.failures.most_common() if isinstance(cause, str)},
            "cache": {layer.label: tally.hit_share(index) for index, layer in enumerate(self._plan.layers)},
        }

    def percentiles(self, latency: Histogram) -> dict[str, Any]:
        values = latency.percentiles_ms(0.5, 0.95, 0.99, 1) if self._with_latency else [None] * 4
        return dict(zip(("p50", "p95", "p99", "max"), values, strict=True))

    def wire(self, wire: Wire) -> WireFigures:
        return WireFigures(
            protocol="HTTP/2" if self._plan.target.http2 else "HTTP/1.1",
            connections="reuse" if self._plan.reuses_connections else "fresh",
            connections_opened=wire.connect.count,
            bytes_sent=wire.bytes_out,
            bytes_received=wire.bytes_in,
            connect=Percentiles(**self.percentiles(wire.connect)),
            tls=Percentiles(**self.percentiles(wire.tls)),
            ttfb=Percentiles(**self.percentiles(wire.first_byte)),
        )

    def curve(self, tally: Tally) -> list[tuple[float, float]]:
        """Only as far out as the samples reach."""
        points = [point for point in CURVE if self._with_latency and tally.sent * (1 - point / 100) >= 0.999]
        values = tally.latency.percentiles_ms(*(point / 100 for point in points))
        return [(point, value or 0.0) for point, value in zip(points, values, strict=True)]

    def per_class(self, tallies: Sequence[Tally], rate_rps: float) -> dict[str, ClassFigures]:
        return {
            each.name: ClassFigures(
                label=each.label,
                planned_rps=round(each.share * rate_rps * (self._plan.fan_out if self._plan.journey else 1), 6),
                max_p95_ms=self._plan.slo.p95_limit(each),
                max_failed_rate=self._plan.slo.failed_limit(each),
                **self.counts(tally),
                **self.percentiles(tally.latency),
            )
            for each, tally in zip(self._plan.classes, tallies, strict=True)
        }

    def step(self, step: Step) -> StepFigures:
        segment = step.record.segment
        most_rps = math.inf if self._plan.poisson else segment.rate_rps  # whole arrivals can round a short step up
        return StepFigures(
            requested_rps=segment.rate_rps,
            achieved_rps=min(step.delivered_rps(step.counted.ok), most_rps),
            sustained=segment.role == "sustained" and not step.record.partial,
            partial=step.record.partial,
            start_ms=segment.start_s * 1000,
            end_ms=(segment.start_s + step.record.ran_s) * 1000,
            state=step.state,
            why=step.why if self._with_latency or step.state == "discard" else None,
            per_class=self.per_class(step.classes, segment.rate_rps),
            **self.counts(step.total, step.counted),
            **self.percentiles(step.total.latency),
        )
