"""How often a knee search and a comparison are right, in seeded simulation: `python -m tests.benchmarks.accuracy`."""

import math
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from random import Random
from statistics import median

from tests.support.model import drifting, queue, simulate, simulate_comparison
from tests.support.profiles import plan_of, profile

SEEDS = range(100)
CAPACITIES = [round(3 * 1.19**power, 1) for power in range(40)]  # 3 to 2,650 req/s


def searched(target, truth_rps, **options):
    """The error of the answer, and the seconds that it took."""
    result = simulate(plan_of(profile(), kind="knee", start=40, peak=3000, **options), target)
    return (result.knee.clean_rps or 0) / truth_rps - 1, result.per_step[-1].end_ms / 1000


def constant_service(capacity_rps, limit_ms):
    return searched(queue(capacity_rps), capacity_rps, slo={"max_p95_ms": max(limit_ms, 4000 / capacity_rps)})


def random_service(mu, seed):
    truth_rps = mu - math.log(20) / 0.1
    return searched(queue(mu, Random(seed)), truth_rps, slo={"max_p95_ms": 100}, arrivals="poisson", seed=seed)


def compared(rate, factor, seed):
    url = "http://127.0.0.1:9"
    plan = plan_of(profile(), kind="compare", baseline=url, candidate=url, rate=rate, seed=seed)
    machine = Random(seed)
    return simulate_comparison(plan, drifting(0.04, machine), drifting(0.04 * factor, machine)).verdict


def describe(name, outcomes):
    errors, seconds = zip(*outcomes, strict=True)
    within = sum(abs(error) <= 0.15 for error in errors)
    print(
        f"{name}: error {min(errors):+.1%} to {max(errors):+.1%}, median {median(errors):+.1%};"
        f" {within} of {len(errors)} within 15%; median {median(seconds):.0f} s, longest {max(seconds):.0f} s"
    )


def main(parts):
    with ProcessPoolExecutor() as pool:
        for limit_ms in (100, 5000, 60_000) if "constant" in parts else ():
            outcomes = pool.map(constant_service, CAPACITIES, [limit_ms] * len(CAPACITIES))
            describe(f"constant service, limit {limit_ms} ms", outcomes)
        for mu in (200, 1000) if "random" in parts else ():
            describe(f"M/M/1, mu {mu}", pool.map(random_service, [mu] * len(SEEDS), SEEDS))
        for rate in (300, 50) if "compare" in parts else ():
            for factor in (1, 1.1, 1.25):
                verdicts = Counter(pool.map(compared, [rate] * len(SEEDS), [factor] * len(SEEDS), SEEDS))
                print(f"{rate} req/s, candidate {factor:g} times as slow: {dict(verdicts)}")


if __name__ == "__main__":
    main(sys.argv[1:] or ("constant", "random", "compare"))
