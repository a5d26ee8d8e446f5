"""Checks the model's error on measured GPUs (Zeus) and servers (SPECpower)."""

import json
import math
import subprocess
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from reference import Check, Lab, Mismatch, RunFailed, expect_equal, measure

ZEUS = "power/zeus_summary_power_*.csv"
SPECPOWER = "power/specpower_ssj2008.csv.gz"
ZEUS_POINTS = 647
MOST_ERROR_PCT = {"time": 4.5, "watts": 3.5}

SWEEP = ("dataset=cifar100", "network=shufflenetv2", "batch_size=1024", "optimizer=adadelta")
PROFILE, GPUS, CAP_W = "nvidia-l40s-4gpu", 4, 125
# A fit prints four digits.
RUN_TOLERANCE = 1e-3


def calibrate(lab: Lab, *arguments: str | Path) -> str:
    command = [str(lab.kwatt), "calibrate", *map(str, arguments)]
    done = subprocess.run(command, env={}, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RunFailed(f"{' '.join(command)}: {done.stderr.strip()}")
    return done.stdout


@cache
def held_out(lab: Lab, files: str, split: str) -> Any:
    tables = sorted(lab.data.glob(files))
    return json.loads(calibrate(lab, "held-out", *tables, "--split", split, "--json"))["errors"]


def errors_of(row: Any) -> dict[str, float]:
    return {what: row[f"{what}_pct"] for what in MOST_ERROR_PCT if row[f"{what}_pct"] is not None}


def describe(row: Any) -> str:
    errors = ", ".join(f"{what} {error:.2f} %" for what, error in errors_of(row).items())
    return f"{errors} on {row['points']:,} points"


def rows_of(lab: Lab, files: str, split: str, model: str) -> list[Any]:
    """All groups together, and then each."""
    return [row for row in held_out(lab, files, split) if row["model"] == model]


def report(lab: Lab, files: str, split: str, model: str) -> str:
    return describe(rows_of(lab, files, split, model)[0])


def check_responses(lab: Lab) -> str:
    pooled, *gpus = rows_of(lab, ZEUS, "even", "response")
    expect_equal("the number of held-out points", pooled["points"], ZEUS_POINTS)
    if any(error > MOST_ERROR_PCT[what] for what, error in errors_of(pooled).items()):
        raise Mismatch(f"{describe(pooled)}, expected at most {MOST_ERROR_PCT}")
    each = (f"\n        {row['group'].rpartition('_')[2]}: {describe(row)}" for row in gpus)
    return describe(pooled) + "".join(each)


def check_run_follows_fit(lab: Lab) -> str:
    with tempfile.TemporaryDirectory() as folder:
        table = lab.data / ZEUS.replace("*", "a40")
        flags = [f"--where={condition}" for condition in SWEEP]
        flags += [f"--profile={PROFILE}", "--name=fitted", "--response=epoch"]
        lines = calibrate(lab, "fit", table, *flags, "--out-dir", folder).splitlines()
        words = [line.split() for line in lines]
        full_speed_s = next(float(it[1]) for it in words if it[:1] == ["epoch:"])
        row = next(it for it in words if it[:2] == [str(CAP_W), "W"])
        predicted = float(row[3]), float(row[7])

        job = {
            "type": "job",
            "jobId": "epoch",
            "podTemplate": {"requests": {"cpu": 1, "nvidia.com/gpu": GPUS}},
            "work": {"cpuUnits": 0.1, "gpuUnits": full_speed_s * GPUS},
            "workloadProfile": {"gpuResponse": "epoch", "cpuFeedIntensityGpu": 0},
        }
        trace = Path(folder, "trace.jsonl")
        trace.write_text(json.dumps(job))
        flags = ["--nodes=1", "--profile=fitted", f"--gpu-cap={CAP_W}W", f"--out={lab.out}"]
        measure([str(lab.kwatt), "run", str(trace), *flags], {"SIM_PROFILES_DIR": folder})
    summary = json.loads((lab.out / "summary.json").read_text())
    seconds = summary["makespan_s"]
    found = seconds, summary["energy"]["gpu_j"] / seconds / GPUS
    if not all(map(partial(math.isclose, rel_tol=RUN_TOLERANCE), found, predicted)):
        raise Mismatch(f"the run's seconds and watts are {found}, expected {predicted}")
    return f"{found[0]:.2f} s at {found[1]:.1f} W"


def checks(lab: Lab) -> Iterator[Check]:
    yield "Zeus held out, response", partial(check_responses, lab)
    for model in ("interpolation", "gpu.mixed", "gpu.compute_bound"):
        yield f"Zeus held out, {model}", partial(report, lab, ZEUS, "even", model)
    for model in ("response", "interpolation"):
        yield f"Zeus, the opposite split, {model}", partial(report, lab, ZEUS, "odd", model)
    yield "a run with a fitted response", partial(check_run_follows_fit, lab)
    for model in ("curve", "analytic", "analytic-unfitted"):
        yield f"SPECpower held out, {model}", partial(report, lab, SPECPOWER, "even", model)
