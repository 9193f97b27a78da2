"""`banach check` on each bundled spec, as a whole command.

python benchmarks/check_times.py [SPEC...]
"""

import sys

from first_steps import banach
from machine import describe

if __name__ == "__main__":
    print(describe("banach", "jax", "hypothesis"))
    for name in sys.argv[1:] or banach("specs")[0]:
        result, seconds = banach("check", name)
        statuses = [verdict["status"] for verdict in result["verdicts"]]
        counts = f"{statuses.count('passed')} passed, {statuses.count('refused')} refused"
        print(f"{name}: {counts}, {seconds:.0f} s", flush=True)
