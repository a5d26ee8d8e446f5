"""Compares kwatt's results with the reference results of other simulators."""

import csv
import gzip
import json
import math
import sys
import tempfile
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from pathlib import Path

from reference import Lab, RunFailed

RULES = ("none", "easy", "barrier", "conservative")
POD_TOLERANCE = 1e-4
LEDGER_TOLERANCE = 1e-9

# These cases have no expected file; the data's README gives their starts in prose.
DR_EVT_STARTS = [
    ("chained_reservations", ("easy", "barrier", "conservative"), [0, 0, 100, 150, 0]),
    ("easy_vs_conservative", ("barrier", "conservative"), [0, 0, 50, 50, 100, 0]),
    ("timezone_handling", RULES, [1704124800] * 3),
]


class Mismatch(Exception):
    """A result is not the expected one."""


# A name, and a function that says what it found or raises Mismatch.
Check = tuple[str, Callable[[], str]]


def expect_equal(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise Mismatch(f"{what} is {found}, expected {expected}")


def table_rows(readme: Path) -> list[dict[str, str]]:
    """The rows of the one Markdown table in a file."""
    lines = [line for line in readme.read_text().splitlines() if line.startswith("|")]
    header, _, *rows = (
        [cell.strip().replace("`", "") for cell in line[1:-1].split("|")] for line in lines
    )
    return [dict(zip(header, row, strict=True)) for row in rows]


def check_pod_case(lab: Lab, case: str, baseline: str) -> str:
    expected = json.loads((lab.data / "joulie" / case / "expected.json").read_text())[baseline]
    run = lab.pod_case(case, baseline)
    summary = run.summary()
    expect_equal("jobs completed", summary["jobs"]["completed"], expected["jobs_completed"])
    found = {
        "makespan_s": summary["last_end_s"],
        "it_energy_j": summary["energy"]["it_j"],
        "cpu_energy_j": summary["energy"]["cpu_j"],
        "gpu_energy_j": summary["energy"]["gpu_j"],
        "mean_wait_s": summary["mean_wait_s"],
        "mean_run_s": summary["mean_run_s"],
    }
    errors = {key: abs(found[key] - expected[key]) / (expected[key] or 1) for key in found}
    worst = max(errors, key=lambda key: errors[key])
    if errors[worst] > POD_TOLERANCE:
        raise Mismatch(f"{worst} is {found[worst]}, expected {expected[worst]}")
    return f"off by at most {errors[worst]:.5%}"


def check_sum_of_waits(lab: Lab, log: str, rule: str, expected: int) -> str:
    jobs = lab.replay(f"traces/{log}.pyss-easy.swf.gz", "--backfill", rule).jobs()
    expect_equal("the sum of waits", sum(Decimal(job["waiting_time"]) for job in jobs), expected)
    return f"{expected:,} s"


def dr_evt_schedule(lab: Lab, case: str, rule: str) -> list[tuple[Decimal, Decimal]]:
    jobs = lab.replay(f"dr_evt/{case}.csv", "--nodes", "100", "--backfill", rule).jobs()
    jobs.sort(key=lambda job: int(job["job_id"]))
    ran = (job for job in jobs if job["final_state"] != "REJECTED")
    return [(Decimal(job["starting_time"]), Decimal(job["finish_time"])) for job in ran]


def check_dr_evt_file(lab: Lab, case: str, rule: str, suffix: str) -> str:
    with (lab.data / "dr_evt" / (case + suffix)).open(newline="") as file:
        expected = [
            (Decimal(row.get("start_time") or row["begin_time"]), Decimal(row["end_time"]))
            for row in csv.DictReader(file)
        ]
    expect_equal("the schedule", dr_evt_schedule(lab, case, rule), expected)
    return f"{len(expected)} jobs"


def check_dr_evt_starts(lab: Lab, case: str, rule: str, expected: list[int]) -> str:
    expect_equal("the starts", [start for start, _ in dr_evt_schedule(lab, case, rule)], expected)
    return f"{len(expected)} jobs"


def check_log_loads(lab: Lab, log: Path) -> str:
    with gzip.open(log, "rt") as file:
        rows = sum(1 for line in file if line.strip() and not line.lstrip().startswith(";"))
    run = lab.replay(f"traces/{log.name}")
    summary = run.summary()
    jobs, energy = summary["jobs"], summary["energy"]
    skipped = sum(summary["input"]["skipped"].values())
    expect_equal("jobs run plus rows skipped", jobs["completed"] + jobs["killed"] + skipped, rows)
    charged = math.fsum(float(job["consumed_energy"]) for job in run.jobs())
    if not math.isclose(charged + energy["idle_j"], energy["it_j"], rel_tol=LEDGER_TOLERANCE):
        raise Mismatch(f"jobs used {charged} J, which does not add up to {energy}")
    return f"{jobs['total']:,} jobs, {skipped:,} rows skipped"


def dr_evt_rules(matches: str) -> list[str]:
    """Our rules among those that the README's column names."""
    if matches.startswith("all"):
        return [rule for rule in RULES if not matches.endswith(f"but {rule}")]
    return [rule for rule in RULES if rule in matches.split(", ")]


def checks(lab: Lab) -> Iterator[Check]:
    for expected in sorted(lab.data.glob("joulie/*/expected.json")):
        case = expected.parent.name
        for baseline in "ABC":
            yield f"{case} {baseline}", partial(check_pod_case, lab, case, baseline)
    for row in table_rows(lab.data / "traces/README.md"):
        for rule in filter(row.get, RULES):
            waits = int(row[rule].replace(",", ""))
            yield f"{row['Log']} {rule}", partial(check_sum_of_waits, lab, row["Log"], rule, waits)
    for row in table_rows(lab.data / "dr_evt/README.md"):
        case, suffix = row["Case"], row["Expected"]
        for rule in dr_evt_rules(row["Matches"]):
            yield f"{case} {rule}", partial(check_dr_evt_file, lab, case, rule, suffix)
    for case, rules, starts in DR_EVT_STARTS:
        for rule in rules:
            yield f"{case} {rule}", partial(check_dr_evt_starts, lab, case, rule, starts)
    for log in sorted(lab.data.glob("traces/*.swf.gz")):
        if ".pyss-" not in log.name:
            yield log.name, partial(check_log_loads, lab, log)


def main() -> int:
    passed = failed = 0
    with tempfile.TemporaryDirectory() as out:
        for name, check in checks(Lab.from_arguments(__doc__, Path(out))):
            try:
                print(f"ok    {name}: {check()}", flush=True)
                passed += 1
            except (Mismatch, RunFailed) as problem:
                print(f"FAIL  {name}: {problem}", flush=True)
                failed += 1
    print(f"conformance: {passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
