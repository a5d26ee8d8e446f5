"""Times whole kwatt processes against a yardstick that is taken in the same run."""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from reference import RICC, Cost, Lab, measure

ROUNDS = 7
# Joulie took 18.8 s for mixed-500 B on a machine whose yardstick was 0.19 s.
JOULIE_YARDSTICKS = 99


@dataclass(frozen=True)
class Work:
    name: str
    run: Callable[[], Cost]
    most_yardsticks: float
    most_mb: float | None = None
    peer: tuple[str, float] | None = None


def report(work: Work, costs: list[Cost], yardstick: float) -> bool:
    """Prints one line, and says whether the target is met."""
    cpu_s, peak_mb = min(cost.cpu_s for cost in costs), max(cost.peak_mb for cost in costs)
    yardsticks = cpu_s / yardstick
    is_met = yardsticks <= work.most_yardsticks and peak_mb <= (work.most_mb or peak_mb)
    target = f"{work.most_yardsticks:g} yardsticks" + (
        f", {work.most_mb} MB" if work.most_mb else ""
    )
    peer = f"; {work.peer[1] / yardsticks:.0f}x {work.peer[0]}" if work.peer else ""
    print(
        f"{work.name:<26}{cpu_s:7.3f} s{yardsticks:7.2f} yardsticks{peak_mb:5.0f} MB"
        f"   {'meets' if is_met else 'MISSES'} {target}{peer}"
    )
    return is_met


def main() -> int:
    with tempfile.TemporaryDirectory() as out:
        lab = Lab.from_arguments(__doc__, Path(out))
        works = [
            Work(
                "mixed-500, baseline B",
                lambda: lab.pod_case("mixed-500", "B").cost,
                most_yardsticks=JOULIE_YARDSTICKS / 100,
                peer=("Joulie", JOULIE_YARDSTICKS),
            ),
            Work(
                "RICC, EASY, energy on",
                lambda: lab.replay(RICC, "--backfill", "easy").cost,
                most_yardsticks=10,
                most_mb=150,
            ),
        ]
        # Taking turns gives every program the same share of whatever else the machine is doing.
        rounds = [
            (measure(["gzip", "-dc", str(lab.data / RICC)]), [work.run() for work in works])
            for _ in range(ROUNDS)
        ]
    yardstick = min(gzip.cpu_s for gzip, _ in rounds)
    print(f"CPU time of the whole process, result files written, best of {ROUNDS}")
    print(f"{'gzip -dc of RICC':<26}{yardstick:7.3f} s{1:7.2f} yardstick")
    are_met = [
        report(work, [costs[index] for _, costs in rounds], yardstick)
        for index, work in enumerate(works)
    ]
    return 0 if all(are_met) else 1


if __name__ == "__main__":
    sys.exit(main())
