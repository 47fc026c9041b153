"""Comparisons over real sockets on a machine that drifts: `python -m tests.benchmarks.drifting_pair [TIMES]`."""

import math
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir

from tests.support.profiles import profile, result_of
from tests.support.server import Server, answer


def drifting(median_s):
    def script(_request):
        speed = 1 + 0.3 * math.sin(time.monotonic() * math.tau / 60)
        return [median_s * speed * random.lognormvariate(0, 0.25), answer()]

    return script


def verdicts(factor, times):
    old, new = Server(), Server()
    old.routes["/"], new.routes["/"] = drifting(0.04), drifting(0.04 * factor)
    options = {"kind": "compare", "baseline": old.url, "candidate": new.url, "rate": 300}
    found = Counter(result_of(profile(), **options).verdict for _ in range(times))
    old.stop()
    new.stop()
    return dict(found)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for slowdown in (1, 1.25):
            print(f"candidate {slowdown:g} times as slow: {verdicts(slowdown, int((*sys.argv, 10)[1]))}", flush=True)
