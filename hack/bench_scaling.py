"""What ten times the jobs cost, on the same cluster and on one with ten times the nodes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import bench_inputs
from bench_inputs import Input, Size
from reference import Cost, Lab

ROUNDS = 3
MOST_GROWTH = 12
# A steady queue is no longer in a longer trace, so memory should hardly grow.
MOST_STEADY_MEMORY_GROWTH = 1.5
STEADY, OVERLOADED = 0.75, 2.0


@dataclass(frozen=True)
class Case:
    name: str
    generate: Callable[[Lab, Size], Input]
    size: Size
    rule: str


CASES = [
    Case(f"scaling-{kind}-{rule}-{state}", generate, Size(nodes, jobs, load), rule)
    for (kind, generate, nodes, jobs), rule, (state, load) in product(
        [("batch", bench_inputs.batch, 256, 50_000), ("pods", bench_inputs.pods, 100, 20_000)],
        ["easy", "first-fit"],
        [("steady", STEADY), ("overloaded", OVERLOADED)],
    )
]


def best_costs(lab: Lab, case: Case, sizes: list[Size]) -> list[Cost]:
    inputs = [case.generate(lab, size) for size in sizes]
    rounds = [
        [lab.replay(trace, "--backfill", case.rule, *flags).cost for trace, flags in inputs]
        for _ in range(ROUNDS)
    ]
    return [Cost.of_rounds(costs) for costs in zip(*rounds, strict=True)]


def report_growth(what: str, small: Cost, large: Cost, most_memory_growth: float) -> bool:
    time, memory = large.cpu_s / small.cpu_s, large.peak_mb / small.peak_mb
    is_met = time <= MOST_GROWTH and memory <= most_memory_growth
    print(
        f"  {what:<24}{large.cpu_s:7.3f} s{large.peak_mb:5.0f} MB"
        f"{time:6.1f}x the time{memory:5.1f}x the memory"
        f"   {'meets' if is_met else 'MISSES'} {MOST_GROWTH}x, {most_memory_growth:g}x",
        flush=True,
    )
    return is_met


def report(lab: Lab, case: Case) -> bool:
    """Measures a case, prints three lines, and says whether the targets are met."""
    size = case.size
    longer = replace(size, jobs=10 * size.jobs)
    small, long, wide = best_costs(
        lab, case, [size, longer, replace(longer, nodes=10 * size.nodes)]
    )
    print(
        f"{case.name}, best of {ROUNDS}: {size.jobs:,} jobs on {size.nodes} nodes "
        f"take {small.cpu_s:.3f} s and {small.peak_mb:.0f} MB"
    )
    most_memory_growth = MOST_STEADY_MEMORY_GROWTH if size.load == STEADY else MOST_GROWTH
    are_met = [
        report_growth("10x the jobs", small, long, most_memory_growth),
        report_growth("10x the nodes and jobs", small, wide, MOST_GROWTH),
    ]
    return all(are_met)
