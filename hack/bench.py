"""Times whole kwatt processes against a yardstick that is taken in the same run."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import bench_inputs
import bench_scaling
import bench_sweep
from reference import RICC, Cost, Lab, Run, measure

ROUNDS = 7
# Joulie took 18.8 s for mixed-500 B on a machine whose yardstick was 0.19 s.
JOULIE_YARDSTICKS = 99
# FastSim took 137 s for bench-20k on the same machine.
FASTSIM_YARDSTICKS = 720
MILLION_PODS = bench_inputs.Size(nodes=5_000, jobs=1_000_000, load=bench_scaling.STEADY)

# RICC draws 82 kW when idle and 430 kW when full, and is mostly near the latter.
STUDIES = {
    "RICC, shutdown": ["--shutdown-after", "10m"],
    "RICC, budget that delays": ["--power-budget", "380kW"],
    "RICC, budget that caps": ["--power-budget", "380kW", "--budget-mode", "cap"],
}
MOST_STUDY_COST = 2


@dataclass(frozen=True)
class Work:
    name: str
    title: str
    run: Callable[[Lab], Run]
    most_yardsticks: float
    most_mb: float | None = None
    peer: tuple[str, float] | None = None
    # Generated work is long, so it runs only twice, and the output says what it was like.
    is_generated: bool = False


def ricc(lab: Lab, *flags: str) -> Run:
    return lab.replay(RICC, "--backfill", "easy", *flags)


def million_pods(lab: Lab) -> Run:
    trace, flags = bench_inputs.pods(lab, MILLION_PODS)
    return lab.replay(trace, *flags)


WORKS = [
    Work(
        "mixed-500",
        "mixed-500, baseline B",
        lambda lab: lab.pod_case("mixed-500", "B"),
        most_yardsticks=JOULIE_YARDSTICKS / 300,
        peer=("Joulie", JOULIE_YARDSTICKS),
    ),
    Work("ricc", "RICC, EASY, energy on", ricc, most_yardsticks=5, most_mb=150),
    Work(
        "bench-20k",
        "bench-20k, Slurm",
        lambda lab: lab.replay("slurm/bench-20k/conf.yaml"),
        most_yardsticks=FASTSIM_YARDSTICKS / 500,
        peer=("FastSim", FASTSIM_YARDSTICKS),
    ),
    Work(
        "million-pods",
        "1,000,000 pods, 5,000 nodes",
        million_pods,
        most_yardsticks=100,
        most_mb=500,
        is_generated=True,
    ),
    Work(
        "site",
        "generated site, Slurm",
        lambda lab: lab.replay(bench_inputs.slurm_site()),
        most_yardsticks=300,
        most_mb=500,
        is_generated=True,
    ),
]
ROWS = [*(w.name for w in WORKS), "studies", *(c.name for c in bench_scaling.CASES), "sweep"]


def describe(run: Run) -> str:
    summary = run.summary()
    jobs, span_s = summary["jobs"], summary["makespan_s"]
    started = jobs["total"] - jobs["rejected"] - jobs["unfinished"]
    return (
        f"{started:,} of {jobs['total']:,} jobs in {span_s / 86_400:.0f} days, "
        f"{summary['utilization']:.0%} of the cores busy, "
        f"{summary['mean_wait_s'] * started / span_s:,.0f} waiting on average"
    )


def report(work: Work, runs: list[Run], yardstick: float) -> bool:
    """Prints the work's figures, and says whether the target is met."""
    cost = Cost.of_rounds([run.cost for run in runs])
    yardsticks = cost.cpu_s / yardstick
    is_met = yardsticks <= work.most_yardsticks and cost.peak_mb <= (work.most_mb or cost.peak_mb)
    target = f"{work.most_yardsticks:g} yardsticks" + (
        f", {work.most_mb} MB" if work.most_mb else ""
    )
    peer = f"; {work.peer[1] / yardsticks:.0f}x {work.peer[0]}" if work.peer else ""
    print(
        f"{work.title:<28}{cost.cpu_s:7.3f} s{yardsticks:7.2f} yardsticks{cost.peak_mb:5.0f} MB"
        f"   {'meets' if is_met else 'MISSES'} {target}{peer}"
    )
    if work.is_generated:
        print(f"  {describe(runs[-1])}")
    return is_met


def report_works(lab: Lab, works: list[Work]) -> list[bool]:
    # Taking turns gives every program the same share of whatever else the machine is doing.
    gzips, runs = [], {work: list[Run]() for work in works}
    for number in range(ROUNDS):
        gzips.append(measure(["gzip", "-dc", str(lab.data / RICC)]))
        for work in works:
            if number < 2 or not work.is_generated:
                runs[work].append(work.run(replace(lab, out=lab.out / work.name)))
    yardstick = Cost.of_rounds(gzips).cpu_s
    print(f"{'gzip -dc of RICC':<28}{yardstick:7.3f} s{1:7.2f} yardstick")
    return [report(work, runs[work], yardstick) for work in works]


def report_studies(lab: Lab) -> list[bool]:
    rounds = [[ricc(lab, *flags).cost for flags in [[], *STUDIES.values()]] for _ in range(ROUNDS)]
    plain_s, *studies_s = (Cost.of_rounds(costs).cpu_s for costs in zip(*rounds, strict=True))
    are_met = []
    for name, cpu_s in zip(STUDIES, studies_s, strict=True):
        are_met.append(cpu_s / plain_s <= MOST_STUDY_COST)
        print(
            f"{name:<28}{cpu_s:7.3f} s{cpu_s / plain_s:7.2f} times the run without"
            f"   {'meets' if are_met[-1] else 'MISSES'} {MOST_STUDY_COST}"
        )
    return are_met


def chosen_rows(parser: argparse.ArgumentParser) -> set[str]:
    beginnings = parser.parse_args().rows
    for beginning in beginnings:
        if not any(row.startswith(beginning) for row in ROWS):
            parser.error(f"no row begins with {beginning!r}; the rows are {', '.join(ROWS)}")
    return {row for row in ROWS if not beginnings or row.startswith(tuple(beginnings))}


def main() -> int:
    parser = Lab.parser(__doc__)
    parser.add_argument("rows", nargs="*", help=f"only those that begin so: {', '.join(ROWS)}")
    rows = chosen_rows(parser)
    with tempfile.TemporaryDirectory() as out:
        lab = Lab.from_parser(parser, Path(out))
        print(
            f"CPU time of the whole process, result files written, best of {ROUNDS} or, if long, 2"
        )
        are_met = report_works(lab, [work for work in WORKS if work.name in rows])
        if "studies" in rows:
            are_met += report_studies(lab)
        cases = [case for case in bench_scaling.CASES if case.name in rows]
        are_met += [bench_scaling.report(lab, case) for case in cases]
        if "sweep" in rows:
            are_met.append(bench_sweep.report(bench_sweep.measure_scaling(lab)))
    return 0 if all(are_met) else 1


if __name__ == "__main__":
    sys.exit(main())
