"""Runs the case mixed-capped under baseline B twice, and compares the energy: standalone, and under
the real kube-scheduler with kwatt's extender."""

import argparse
import json
import shutil
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

from reference import Lab, Run, RunFailed, measure

CASE = "mixed-capped"
TOLERANCE = 0.03
# The live run is given up once it has taken this many times as long as the standalone one.
PATIENCE = 3
# These choose standalone mode and its inputs. All other variables hold for both runs.
STANDALONE_ONLY = ("SIM_STANDALONE", "SIM_WORKLOAD_TRACE_PATH")


def call(url: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, data, timeout=60) as answer:
        return json.load(answer)


def run_live(lab: Lab, speed: float, wall_limit_s: float) -> Run:
    case = lab.data / "joulie" / CASE
    settings = [line.split("=", 1) for line in (case / "env.txt").read_text().splitlines()]
    variables = {
        pair[0]: pair[1]
        for pair in settings
        if pair[0].startswith("SIM_") and not pair[0].startswith(STANDALONE_ONLY)
    }
    results = lab.out / "runs" / CASE
    results.mkdir(parents=True)
    shutil.copyfile(case / "trace.jsonl", results / "trace.jsonl")
    variables["SIM_RUNS_DIR"] = str(results.parent)

    cluster = [str(lab.kwatt), "cluster"]
    place = f"--dir={lab.out}"
    flags = [f"--cluster={case / 'inventory.yaml'}", f"--speed={speed}", place]
    try:
        cost = measure(
            [*cluster, "up", "--extender=builtin", "--power-policy=static", *flags], variables
        )
        runs = (lab.out / "url").read_text().strip() + "/sim/v1/runs"
        # Bare pods: the Job controller would only add to the time that each takes to start.
        call(runs, {"runId": CASE, "options": {"owner": "pod"}})
        deadline = time.monotonic() + wall_limit_s
        while not (results / "summary.json").exists():
            if time.monotonic() > deadline:
                raise RunFailed(f"the live run does not end: {call(runs + '/current')}")
            time.sleep(1)
    finally:
        measure([*cluster, "down", place])
    return Run(results, cost)


def report(standalone: Run, live: Run) -> bool:
    """Prints both runs, and tells whether they agree."""
    summaries = standalone.summary(), live.summary()
    rows = {
        "jobs completed": [it["jobs"]["completed"] for it in summaries],
        "IT energy, MJ": [it["energy"]["it_j"] / 1e6 for it in summaries],
        "  of jobs": [it["energy"]["jobs_j"] / 1e6 for it in summaries],
        "  idle": [it["energy"]["idle_j"] / 1e6 for it in summaries],
        "makespan, s": [it["makespan_s"] for it in summaries],
        "mean wait, s": [it["mean_wait_s"] for it in summaries],
        "mean run, s": [it["mean_run_s"] for it in summaries],
    }
    print(f"{'':16}{'standalone':>12}{'live':>12}{'difference':>12}")
    for name, (before, after) in rows.items():
        print(f"{name:16}{before:12.1f}{after:12.1f}{after / before - 1:+12.2%}")
    nodes = {job["job_id"]: job["node"] for job in standalone.jobs()}
    same = sum(job["node"] == nodes[job["job_id"]] for job in live.jobs())
    print(f"{same} of {len(nodes)} pods ran on the same node")
    for warning in summaries[1].get("warnings", []):
        print(f"warning: {warning}")

    (expected, completed), (before, after) = rows["jobs completed"], rows["IT energy, MJ"]
    agree = completed == expected and abs(after / before - 1) <= TOLERANCE
    print(f"{'ok' if agree else 'FAIL'}: expected the same jobs, and energy within {TOLERANCE:.0%}")
    return bool(agree)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kwatt", type=Path, help="the binary")
    parser.add_argument("data", type=Path, help="the folder of reference data")
    parser.add_argument("speed", type=float, help="simulated seconds in a real one, such as 50")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave both runs")
    arguments = parser.parse_args()
    kwatt, data = arguments.kwatt.resolve(), arguments.data.resolve()
    if not (data / "joulie" / CASE).is_dir():
        parser.error(f"{data} has no folder joulie/{CASE}; see docs/development.md")
    if arguments.keep and arguments.keep.exists():
        parser.error(f"{arguments.keep} exists, expected a new folder")
    if not arguments.speed > 0:
        parser.error(f"speed is {arguments.speed}, expected a number above 0")

    with tempfile.TemporaryDirectory() as scratch:
        out = Path(arguments.keep or scratch).resolve()
        try:
            standalone = Lab(kwatt, data, out / "standalone").pod_case(CASE, "B")
            wall_limit_s = PATIENCE * standalone.summary()["makespan_s"] / arguments.speed
            live = run_live(Lab(kwatt, data, out / "live"), arguments.speed, wall_limit_s)
        except (RunFailed, OSError) as problem:
            print(f"FAIL: {problem}")
            return 1
        return 0 if report(standalone, live) else 1


if __name__ == "__main__":
    sys.exit(main())
