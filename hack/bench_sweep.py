"""Times one sweep on one core and on two, and checks that both write the same bytes."""

import json
import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from reference import RICC, Lab, measure

ROUNDS = 3
LEAST_SPEEDUP = 1.8
SEEDS = 4
CAPS = [None, "85%", "70%"]


@dataclass(frozen=True)
class Scaling:
    """The best wall times."""

    one_core_s: float
    two_cores_s: float
    has_same_bytes: bool


def timed(lab: Lab, file: Path, out: Path, cores: set[int]) -> float:
    """The sweep is held to these cores, and finds out by itself how many it has."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        began = time.perf_counter()
        measure([str(lab.kwatt), "sweep", str(file), "--out", str(out)])
        return time.perf_counter() - began
    finally:
        os.sched_setaffinity(0, allowed)


def contents(folder: Path) -> dict[Path, bytes]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def measure_scaling(lab: Lab) -> Scaling | None:
    """None on a machine with one core."""
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        return None
    # The last core is the least likely to be a second thread of the first.
    one, two = {cores[0]}, {cores[0], cores[-1]}
    base = {
        "traces": str(lab.data / RICC),
        "run-time-mode": "distribution",
        "run-time-scale": 0.1,
        "run-time-stddev": 0.02,
    }
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        file = scratch / "sweep.yaml"
        file.write_text(json.dumps({"base": base, "grid": {"cpu-cap": CAPS}, "seeds": SEEDS}))
        ones, twos, has_same_bytes = [], [], True
        for number in range(ROUNDS):
            on_one, on_two = scratch / f"one-{number}", scratch / f"two-{number}"
            ones.append(timed(lab, file, on_one, one))
            twos.append(timed(lab, file, on_two, two))
            has_same_bytes &= contents(on_one) == contents(on_two)
    return Scaling(min(ones), min(twos), has_same_bytes)


def report(scaling: Scaling | None) -> bool:
    """Prints one line, and says whether the target is met."""
    if scaling is None:
        print("A sweep on 2 cores: not measured, because there is only one")
        return True
    speedup = scaling.one_core_s / scaling.two_cores_s
    is_met = speedup >= LEAST_SPEEDUP and scaling.has_same_bytes
    print(
        f"A sweep of {SEEDS * len(CAPS)} RICC runs, wall time, best of {ROUNDS}: "
        f"{scaling.one_core_s:.2f} s on 1 core, {scaling.two_cores_s:.2f} s on 2, {speedup:.2f}x, "
        f"{'the same' if scaling.has_same_bytes else 'OTHER'} bytes"
        f"   {'meets' if is_met else 'MISSES'} {LEAST_SPEEDUP}x with the same bytes"
    )
    return is_met
