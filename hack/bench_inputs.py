"""Makes the benchmark's large inputs from fixed seeds, and keeps them under target/."""

import hashlib
import json
import math
import random
import shutil
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import generate_site
from reference import REPOSITORY, Lab, measure

SEED = 1
CORES_PER_BATCH_NODE = 16
# Of every ten nodes: how many, their cores, and their GPUs with each one's watts.
POOLS = [(4, 192, 8, "NVIDIA H100 NVL", 400), (3, 128, 4, "NVIDIA L40S", 350), (3, 64, 0, "", 0)]
# What follows from the distributions of `kwatt gen`: a workload's means, and the daily cycle's.
GPU_SECONDS_PER_WORKLOAD = 3.7 * 3600
PODS_PER_WORKLOAD = 1.45
MEAN_ARRIVAL_RATE = 0.55


@dataclass(frozen=True)
class Size:
    nodes: int
    jobs: int
    # The work that arrives, over what the cluster can do meanwhile.
    load: float

    def __str__(self) -> str:
        return f"{self.nodes}-nodes-{self.jobs}-jobs-load-{self.load}"


# A trace, and the flags that give it its cluster.
Input = tuple[Path, list[str]]


def cached(name: str, generator: str, fill: Callable[[Path], object]) -> Path:
    """A folder that is filled again whenever the generator's source file has changed."""
    version = hashlib.sha256(Path(generator).read_bytes()).hexdigest()[:12]
    cache = REPOSITORY / "target/bench-inputs" / name
    if not (cache / version).is_dir():
        shutil.rmtree(cache, ignore_errors=True)
        cache.mkdir(parents=True)
        fill(cache / "partial")
        (cache / "partial").rename(cache / version)
    return cache / version


def slurm_site() -> Path:
    # A child's peak memory starts from its parent's, so this process must stay small.
    command = [sys.executable, "-B", generate_site.__file__]
    return cached("site", generate_site.__file__, lambda folder: measure([*command, str(folder)]))


def draw_batch_job(dice: random.Random) -> tuple[int, int, int]:
    """Cores, run time and time limit: mostly powers of two, and limits far above the need."""
    exponent = dice.uniform(0, 9) if dice.random() < 0.7 else 0
    cores = 2 ** round(exponent) if dice.random() < 0.75 else round(2**exponent)
    run_time = min(math.ceil(dice.lognormvariate(math.log(1200), 1.5)), 86_400)
    return cores, run_time, math.ceil(run_time * dice.uniform(1, 5) / 300) * 300


def write_batch_log(path: Path, size: Size) -> None:
    dice = random.Random(SEED)
    sample = (draw_batch_job(dice) for _ in range(size.jobs))
    core_seconds = statistics.fmean(cores * run_time for cores, run_time, _ in sample)
    all_cores = size.nodes * CORES_PER_BATCH_NODE
    jobs_per_second = size.load * all_cores / core_seconds
    dice, others, clock = random.Random(SEED), random.Random(SEED + 1), 0.0
    with path.open("w") as log:
        log.write(f"; MaxNodes: {size.nodes}\n; MaxProcs: {all_cores}\n")
        for number in range(1, size.jobs + 1):
            clock += others.expovariate(jobs_per_second)
            cores, run_time, limit = draw_batch_job(dice)
            user = others.randrange(200)
            log.write(
                f"{number} {clock:.0f} -1 {run_time} {cores} -1 -1 {cores} {limit} -1 1 "
                f"{user} {user // 10} -1 1 -1 -1 -1\n"
            )


def batch(_: Lab, size: Size) -> Input:
    def fill(folder: Path) -> None:
        folder.mkdir()
        write_batch_log(folder / "log.swf", size)

    return cached(f"batch-{size}", __file__, fill) / "log.swf", []


def inventory(nodes: int) -> str:
    pools = [
        {
            "node_name_prefix": f"pool-{number}",
            "replicas": nodes * share // 10,
            "vendor": "nvidia" if gpus else "none",
            "cpu": "AMD EPYC 9654 96-Core Processor",
            "cpu_sockets": 2,
            "cpu_cores": cores,
            "memory_gib": 8 * cores,
            "gpu_count": gpus,
        }
        | ({"product": gpu, "gpu_min_cap_watts": 200, "gpu_max_cap_watts": watts} if gpus else {})
        for number, (share, cores, gpus, gpu, watts) in enumerate(POOLS)
    ]
    return json.dumps({"nodes": pools})


def pods(lab: Lab, size: Size) -> Input:
    """The default mix of `kwatt gen`, with its gangs and its daily cycle. GPUs are the limit."""
    all_gpus = size.nodes * sum(share * gpus for share, _, gpus, _, _ in POOLS) / 10
    gap_s = MEAN_ARRIVAL_RATE * GPU_SECONDS_PER_WORKLOAD / (size.load * all_gpus)

    def fill(folder: Path) -> None:
        folder.mkdir()
        (folder / "cluster.yaml").write_text(inventory(size.nodes))
        flags = {
            "seed": SEED,
            "jobs": round(size.jobs / PODS_PER_WORKLOAD),
            "mean-inter-arrival-sec": f"{gap_s:.6f}",
            "emit-workload-records": "false",
            "out": folder / "pods.jsonl.gz",
        }
        measure([str(lab.kwatt), "gen", *(f"--{name}={value}" for name, value in flags.items())])

    folder = cached(f"pods-{size}", __file__, fill)
    flags = ["--cluster", str(folder / "cluster.yaml"), "--max-jobs", str(size.jobs)]
    return folder / "pods.jsonl.gz", flags
