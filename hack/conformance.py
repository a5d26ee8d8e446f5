"""Compares kwatt's results with those of other simulators, a real Slurm and real hardware."""

import gzip
import json
import math
import sys
import tempfile
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from pathlib import Path

import conformance_batsim
import conformance_power
import conformance_slurm
from reference import Check, Lab, Mismatch, RunFailed, expect_equal, measure, read_csv

RULES = ("none", "easy", "barrier", "conservative")
POD_TOLERANCE = 1e-4
LEDGER_TOLERANCE = 1e-9

# These cases have no expected file; the data's README gives their starts in prose.
DR_EVT_STARTS = [
    ("chained_reservations", ("easy", "barrier", "conservative"), [0, 0, 100, 150, 0]),
    ("easy_vs_conservative", ("barrier", "conservative"), [0, 0, 50, 50, 100, 0]),
    ("timezone_handling", RULES, [1704124800] * 3),
]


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
    expected = [
        (Decimal(row.get("start_time") or row["begin_time"]), Decimal(row["end_time"]))
        for row in read_csv(lab.data / "dr_evt" / (case + suffix))
    ]
    expect_equal("the schedule", dr_evt_schedule(lab, case, rule), expected)
    return f"{len(expected)} jobs"


def check_dr_evt_starts(lab: Lab, case: str, rule: str, expected: list[int]) -> str:
    expect_equal("the starts", [start for start, _ in dr_evt_schedule(lab, case, rule)], expected)
    return f"{len(expected)} jobs"


def dr_evt_tables(lab: Lab, case: str, rule: str) -> list[list[dict[str, str]]]:
    """The schedule and the resources, asked for with DR_EVT's own flags."""
    paths = [lab.out / "schedule.csv", lab.out / "resources.csv"]
    flags = {
        "infile": lab.data / "dr_evt" / f"{case}.csv",
        "total_nodes": 100,
        "backfill_policy": rule,
        "outfile": paths[0],
        "resource_trace": paths[1],
    }
    measure([str(lab.kwatt), "run", *(f"--{name}={value}" for name, value in flags.items())])
    return [read_csv(path) for path in paths]


def check_dr_evt_schedule_table(lab: Lab, case: str, rule: str, expected_file: Path) -> str:
    expected, (schedule, _) = read_csv(expected_file), dr_evt_tables(lab, case, rule)
    # Whether the queue is written depends on DR_EVT's version.
    for row in expected + schedule:
        row.pop("queue", None)
    expect_equal("the header", list(schedule[0]), list(expected[0]))
    expect_equal("the schedule", schedule, expected)
    return f"{len(expected)} rows"


def check_dr_evt_resource_table(lab: Lab, case: str) -> str:
    changes = read_csv(lab.data / "dr_evt" / f"{case}.expected_resources.csv")
    expected = [("0", "100", "0")]
    expected += [(row["time"], row["nodes_free"], row["nodes_used"]) for row in changes]
    _, resources = dr_evt_tables(lab, case, "easy")
    found = [(row["time"], row["free_nodes"], row["allocated_nodes"]) for row in resources]
    expect_equal("the resources", found, expected)
    return f"{len(expected)} rows"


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
            file = lab.data / "dr_evt" / (case + suffix)
            if "begin_time" in read_csv(file)[0]:
                check = partial(check_dr_evt_schedule_table, lab, case, rule, file)
                yield f"{case} {rule}, --outfile", check
    for file in sorted(lab.data.glob("dr_evt/*.expected_resources.csv")):
        case = file.name.partition(".")[0]
        yield f"{case}, --resource_trace", partial(check_dr_evt_resource_table, lab, case)
    for case, rules, starts in DR_EVT_STARTS:
        for rule in rules:
            yield f"{case} {rule}", partial(check_dr_evt_starts, lab, case, rule, starts)
    for log in sorted(lab.data.glob("traces/*.swf.gz")):
        if ".pyss-" not in log.name:
            yield log.name, partial(check_log_loads, lab, log)
    yield from conformance_batsim.checks(lab)
    yield from conformance_slurm.checks(lab)
    yield from conformance_power.checks(lab)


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
