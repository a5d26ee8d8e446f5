"""Runs kwatt on the reference data, for the conformance check and the benchmark."""

import argparse
import csv
import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parent.parent
RICC = "traces/RICC-2010-2.swf.gz"


class RunFailed(Exception):
    """A program ended with an error."""


class Mismatch(Exception):
    """A result is not the expected one."""


# A name, and a function that says what it found or raises Mismatch.
Check = tuple[str, Callable[[], str]]


def expect_equal(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise Mismatch(f"{what} is {found}, expected {expected}")


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@dataclass(frozen=True)
class Cost:
    """What a whole process used."""

    cpu_s: float
    peak_mb: float

    @staticmethod
    def of_rounds(costs: Sequence["Cost"]) -> "Cost":
        """The least time, since noise only adds to it, and the most memory."""
        return Cost(min(cost.cpu_s for cost in costs), max(cost.peak_mb for cost in costs))


@dataclass(frozen=True)
class Run:
    """A finished standalone run."""

    out: Path
    cost: Cost

    def summary(self) -> Any:
        return json.loads((self.out / "summary.json").read_text())

    def jobs(self) -> list[dict[str, str]]:
        return read_csv(self.out / "jobs.csv")


def measure(
    command: list[str], variables: dict[str, str] | None = None, cwd: Path | None = None
) -> Cost:
    """Runs a command with no SIM_* variables but the given ones."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("SIM_")}
    with tempfile.TemporaryFile() as stderr:
        child = subprocess.Popen(
            command, env=env | (variables or {}), cwd=cwd, stdout=subprocess.DEVNULL, stderr=stderr
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            stderr.seek(0)
            raise RunFailed(f"{' '.join(command)}: {stderr.read().decode().strip()}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


@dataclass(frozen=True)
class Lab:
    """A kwatt binary, the reference data, and a folder that each run overwrites."""

    kwatt: Path
    data: Path
    out: Path

    @staticmethod
    def parser(description: str | None) -> argparse.ArgumentParser:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("kwatt", type=Path, help="the binary")
        parser.add_argument("data", type=Path, help="the folder of reference data")
        return parser

    @staticmethod
    def from_arguments(description: str | None, out: Path) -> "Lab":
        return Lab.from_parser(Lab.parser(description), out)

    @staticmethod
    def from_parser(parser: argparse.ArgumentParser, out: Path) -> "Lab":
        arguments = parser.parse_args()
        for part in ("batsim", "dr_evt", "joulie", "power", "slurm", "traces"):
            if not (arguments.data / part).is_dir():
                parser.error(f"{arguments.data} has no folder {part}; see docs/development.md")
        return Lab(arguments.kwatt.resolve(), arguments.data.resolve(), out)

    def replay(self, trace: str | Path, *flags: str) -> Run:
        command = [str(self.kwatt), "run", str(self.data / trace), "--out", str(self.out), *flags]
        return Run(self.out, measure(command))

    def pod_case(self, case: str, baseline: str) -> Run:
        """Runs a case the way Joulie is run: through variables alone."""
        folder = self.data / "joulie" / case
        lines = (folder / "env.txt").read_text().splitlines()
        variables = dict(line.split("=", 1) for line in lines if line.startswith("SIM_"))
        variables |= {"SIM_STANDALONE_BASELINE": baseline, "SIM_DEBUG_PERSIST_DIR": str(self.out)}
        return Run(self.out, measure([str(self.kwatt)], variables, folder))
