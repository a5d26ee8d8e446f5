"""Measures kwatt beside a real control plane, while many pods start, run and complete."""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reference import Cost, RunFailed

MOST_MB = 150
MOST_CPU_SHARE = 0.25
SCRAPE_INTERVAL_S = 15
# Asking costs the control plane CPU time, which flatters kwatt, so it is rare and reads only Jobs.
POLL_INTERVAL_S = 5
PODS_IN_A_JOB = 100
# How long nothing may change, beyond the pods' own duration.
PATIENCE_S = 300


def run(command: list[str], stdin: str = "") -> str:
    env = {name: value for name, value in os.environ.items() if not name.startswith("SIM_")}
    done = subprocess.run(
        command, input=stdin, env=env, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise RunFailed(f"{' '.join(command)}: {done.stderr.strip()}")
    return done.stdout


@dataclass(frozen=True)
class Cluster:
    kwatt: Path
    folder: Path

    def command(self, *arguments: str) -> str:
        return run([str(self.kwatt), "cluster", *arguments, f"--dir={self.folder}"])

    def kubectl(self, *arguments: str, stdin: str = "") -> str:
        return run(["kubectl", f"--kubeconfig={self.folder / 'kubeconfig'}", *arguments], stdin)

    def scrape(self) -> None:
        url = (self.folder / "url").read_text().strip()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{url}/metrics", timeout=SCRAPE_INTERVAL_S) as reply:
            reply.read()

    def count_pods(self) -> tuple[int, int]:
        """How many are running, and how many have succeeded."""
        jobs = json.loads(self.kubectl("get", "--raw=/apis/batch/v1/jobs"))["items"]
        running, succeeded = (
            sum(job["status"].get(field, 0) for job in jobs) for field in ("ready", "succeeded")
        )
        return running, succeeded

    def costs(self) -> dict[str, Cost]:
        """What each process has used since its start."""
        processes = re.findall(r"^(\S+) +up, pid (\d+)", self.command("status"), re.MULTILINE)
        return {name: cost_so_far(Path("/proc", pid)) for name, pid in processes}


def cost_so_far(process: Path) -> Cost:
    user, system = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
    (peak_kib,) = re.findall(r"VmHWM:\s+(\d+)", (process / "status").read_text())
    return Cost((int(user) + int(system)) / os.sysconf("SC_CLK_TCK"), int(peak_kib) * 1024 / 1e6)


def cluster_spec(nodes: int) -> dict[str, Any]:
    """A quarter of the nodes have eight GPUs."""
    with_gpus = nodes // 4
    pools = [
        {"name": "cpu", "profile": "intel-xeon-2s-rapl", "count": nodes - with_gpus},
        {"name": "gpu", "profile": "nvidia-h100-sxm-8gpu", "count": with_gpus},
    ]
    return {
        "apiVersion": "sim.joulie.io/v1alpha1",
        "kind": "ClusterSpec",
        "metadata": {"name": "bench"},
        "spec": {"pools": pools},
    }


def job(number: int, pods: int, duration_s: int) -> dict[str, Any]:
    """The pods of every fifth Job have a GPU."""
    limits = {"cpu": "4", "memory": "8Gi"} | ({"nvidia.com/gpu": "1"} if number % 5 == 4 else {})
    template = {
        "metadata": {"annotations": {"sim.joulie.io/duration": f"{duration_s}s"}},
        "spec": {
            "restartPolicy": "Never",
            "containers": [{"name": "work", "image": "none", "resources": {"limits": limits}}],
        },
    }
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": f"bench-{number}"},
        "spec": {"completions": pods, "parallelism": pods, "template": template},
    }


def play(cluster: Cluster, pods: int, duration_s: int) -> float:
    """Runs the pods to their end. Gives the time for which all were seen running together."""
    sizes = [min(PODS_IN_A_JOB, pods - first) for first in range(0, pods, PODS_IN_A_JOB)]
    jobs = [job(number, size, duration_s) for number, size in enumerate(sizes)]
    cluster.kubectl("create", "--filename=-", stdin="\n".join(map(json.dumps, jobs)))

    began = next_scrape = last_change = time.monotonic()
    counts, full_at = (0, 0), []
    while counts[1] < pods:
        time.sleep(POLL_INTERVAL_S)
        earlier, counts, now = counts, cluster.count_pods(), time.monotonic()
        if now >= next_scrape:
            cluster.scrape()
            next_scrape += SCRAPE_INTERVAL_S
        if counts[0] == pods:
            full_at.append(now)
        if counts != earlier:
            last_change = now
            print(f"{now - began:5.0f} s{counts[0]:7} running{counts[1]:7} done", file=sys.stderr)
        elif now - last_change > duration_s + PATIENCE_S:
            raise RunFailed(f"stuck with {counts[0]} pods running and {counts[1]} done")
    return full_at[-1] - full_at[0] if full_at else 0


def report(costs: dict[str, Cost], together_s: float) -> bool:
    """Prints the figures, and says whether every target is met."""
    for name, cost in costs.items():
        print(f"{name:<26}{cost.cpu_s:8.1f} s of CPU{cost.peak_mb:7.0f} MB at the peak")
    kwatt = costs["kwatt"]
    share = kwatt.cpu_s / sum(cost.cpu_s for name, cost in costs.items() if name != "kwatt")
    checks = [
        (f"kwatt's memory: {kwatt.peak_mb:.0f} MB", kwatt.peak_mb < MOST_MB, f"under {MOST_MB} MB"),
        (
            f"kwatt's CPU time: {share:.1%} of the control plane's",
            share < MOST_CPU_SHARE,
            f"under {MOST_CPU_SHARE:.0%}",
        ),
        (
            f"all pods ran together for {together_s:.0f} s",
            together_s >= SCRAPE_INTERVAL_S,
            f"at least {SCRAPE_INTERVAL_S} s, which a longer --duration gives",
        ),
    ]
    for figure, is_met, target in checks:
        print(f"{figure:<50}{'meets' if is_met else 'MISSES'} {target}")
    return all(is_met for _, is_met, _ in checks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kwatt", type=Path, help="the binary")
    parser.add_argument("--nodes", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--pods", type=int, default=5000, help="default: %(default)s")
    parser.add_argument(
        "--duration", type=int, default=240, help="of a pod in seconds; default: %(default)s"
    )
    arguments = parser.parse_args()
    if arguments.nodes < 4 or arguments.pods < 1 or arguments.duration < 1:
        parser.error("expected at least 4 nodes, 1 pod and 1 second")

    # The cluster is detached, so it would outlive a script that ended without its `finally`.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(arguments.kwatt.resolve(), Path(folder))
        spec = cluster.folder / "cluster.json"
        spec.write_text(json.dumps(cluster_spec(arguments.nodes)))
        began = time.monotonic()
        try:
            cluster.command("up", f"--cluster={spec}")
            print(
                f"{arguments.nodes} Nodes were up in {time.monotonic() - began:.0f} s", flush=True
            )
            together_s = play(cluster, arguments.pods, arguments.duration)
            costs = cluster.costs()
        finally:
            cluster.command("down")
    print(f"{arguments.pods} pods of {arguments.duration} s; each process from its start")
    return 0 if report(costs, together_s) else 1


if __name__ == "__main__":
    sys.exit(main())
