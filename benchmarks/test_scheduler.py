"""The real scheduler at the size of a large cluster, with executors that only pretend."""

import json
import subprocess
import sys
from pathlib import Path


def test_a_shuffle_of_ten_thousand_by_ten_thousand_on_a_thousand_executors(figures):
    program = Path(__file__).parent / "programs" / "simulated_cluster.py"
    found = json.loads(subprocess.run([sys.executable, program], capture_output=True, check=True).stdout)
    rate, megabytes = found["tasks"] / found["seconds"], found["peak_bytes"] / 1e6
    figures.append(f"1,000 simulated executors: {rate:,.0f} tasks a second, in {megabytes:.0f} MB")
    assert found["tasks"] == 20_000
    assert rate >= 5000
    assert megabytes < 1000
