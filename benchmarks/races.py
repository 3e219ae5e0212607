"""Runs contenders in turn, and compares their times and answers. `ROUNDS` says how often."""

import math
import os
import statistics

ROUNDS = int(os.environ.get("ROUNDS", "2"))


def best_of(*contenders, rounds=ROUNDS):
    """For each contender, each job's best time and its answer."""
    runs = [[run() for run in contenders] for _ in range(rounds)]
    return [
        {job: min((run[job] for run in own), key=lambda result: result["seconds"]) for job in own[0]}
        for own in zip(*runs)
    ]


def is_close(ours, theirs, tolerance):
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(is_close(*pair, tolerance) for pair in zip(ours, theirs))
    return math.isclose(ours, theirs, rel_tol=tolerance) if isinstance(ours, float) else ours == theirs


def compare(figures, title, ours, theirs, jobs=None, tolerance=1e-9):
    """Reports how many times as fast our runs were, and gives the geometric mean. The answers must agree."""
    gains = {job: theirs[job]["seconds"] / ours[job]["seconds"] for job in jobs or ours}
    figures.append(f"{title}: {(mean := statistics.geometric_mean(gains.values())):.2f}x")
    figures.extend(f"    {job}: {gain:.2f}x ({ours[job]['seconds']:.2f} s)" for job, gain in gains.items())
    for job in gains:
        assert is_close(ours[job]["answer"], theirs[job]["answer"], tolerance), job
    return mean
