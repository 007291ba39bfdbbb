"""The three main systems on real speech, cut and rated by a tool that shares no code with the product."""

import sys
from collections import defaultdict
from statistics import mean

from tests.system.product import environment, run

LIMITS = {"gmm-ubm": 12.5, "cohort": 10.5, "mrnc": 10.5}
SETS = {"cross": "librispeech", "same": "librispeech", "ocean": "speechocean"}


def test_mean_equal_error_rates_stay_within_their_limits(shared, tmp_path):
    env, yardstick = environment(tmp_path / "home"), [sys.executable, shared / "tools/yardstick.py"]
    systems, rates = [f"--system={name}" for name in LIMITS], defaultdict(list)
    for name, corpus in SETS.items():
        folder = tmp_path / name
        run(env, "make", name, shared / "corpora" / corpus, folder, command=yardstick)
        run(env, "score", folder / "list.csv", *systems, "--out", folder / "scores.csv")
        rated = run(env, "rate", folder / "key.csv", folder / "scores.csv", command=yardstick)
        for system, rate in map(str.split, rated.stdout.splitlines()):
            rates[system].append(float(rate))
    assert all(mean(rates[name]) <= limit for name, limit in LIMITS.items()), dict(rates)
