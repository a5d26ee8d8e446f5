"""Times emulate mode on Xeon 8260 nodes whose load changes before every tick."""

import argparse
import http.client
import json
import os
import random
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reference import RunFailed

XEON_8260 = "intel-xeon-2s-rapl"
MOST_TICK_COST = 1.3
# Joulie's published figures for 200 nodes.
JOULIE_TICK_S, JOULIE_RENDER_S, JOULIE_RESUME_S = 0.105, 12.0, 0.7
LEAST_FUSE_GAIN = 50
MOST_TOOL_CALL_S = 0.020
TOOL_CALLS = 51
ROOM_NEEDED = 2 << 30
POLL_S = 0.05
WORKERS = min(len(os.sched_getaffinity(0)), 12)

# A figure, its target, and whether it meets that if there is one.
Line = tuple[str, str, bool | None]


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    port: int
    ready_s: float

    def ask(self, method: str, path: str, body: object = None) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, None if body is None else json.dumps(body))
        reply = connection.getresponse()
        text = reply.read()
        connection.close()
        if reply.status != 200:
            raise RunFailed(f"{method} {path}: {reply.status} {text.decode().strip()}")
        return json.loads(text)

    def tick_after(self, seq: int) -> Any:
        """Waits for a later tick than that, and gives the latest."""
        while (tick := self.ask("GET", "/debug/emulate/ticks")["ticks"][-1])["seq"] <= seq:
            time.sleep(POLL_S)
        return tick

    def change_loads(self, nodes: int, dice: random.Random) -> None:
        for index in range(nodes):
            self.ask("PUT", f"/sim/v1/nodes/n-{index}/load", {"cpuUtil": dice.uniform(0.05, 0.6)})

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


@contextmanager
def serve(
    kwatt: Path, root: Path, profile: str, nodes: int, *flags: str, interval_s: float = 1
) -> Iterator[Server]:
    spec, log = root.with_suffix(".json"), root.with_suffix(".log")
    pools = [{"name": "n", "profile": profile, "count": nodes}]
    document = {"apiVersion": "sim.joulie.io/v1alpha1", "kind": "ClusterSpec"}
    spec.write_text(
        json.dumps(document | {"metadata": {"name": "bench"}, "spec": {"pools": pools}})
    )
    command = [str(kwatt), "serve", "--offline", "--emulate", "--addr=127.0.0.1:0", *flags]
    command += [f"--cluster={spec}", f"--emulate-root={root}"]
    variables = {
        "PATH": os.environ["PATH"],
        "SIM_DEBUG_PERSIST_DIR": str(root.with_suffix(".debug")),
        "SIM_EMULATE_WORKERS": str(WORKERS),
        "SIM_EMULATE_TICK": f"{interval_s:.3f}s",
    }
    began = time.monotonic()
    with log.open("w") as file, subprocess.Popen(command, env=variables, stderr=file) as process:
        try:
            while "emulating" not in (said := log.read_text()):
                if process.poll() is not None:
                    raise RunFailed(said.strip())
                time.sleep(0.005)
            (port,) = re.findall(r"listening on http://127.0.0.1:(\d+)", said)
            yield Server(process, int(port), time.monotonic() - began)
        finally:
            process.terminate()


def files_of(root: Path) -> Iterator[str]:
    """Those that programs on the nodes can see."""
    for node in root.glob("n-*"):
        for folder, folders, names in os.walk(node):
            folders[:] = [name for name in folders if not name.startswith(".")]
            paths = (os.path.join(folder, name) for name in names)
            yield from (path for path in paths if not os.path.islink(path))


def stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_ino, status.st_mtime_ns


class Watch:
    """Tells which files have been written, and which of those have another text."""

    def __init__(self, root: Path) -> None:
        self.seen = {path: (stamp(path), Path(path).read_bytes()) for path in files_of(root)}

    def look(self) -> tuple[list[str], list[str]]:
        written = [path for path, (old, _) in self.seen.items() if stamp(path) != old]
        now = {path: (stamp(path), Path(path).read_bytes()) for path in written}
        changed = [path for path in written if now[path][1] != self.seen[path][1]]
        self.seen |= now
        return written, changed


def replace_copies(loop: Path, paths: list[str], root: Path, copies: Path) -> float:
    """Gives the time that the bare loop takes for copies of these files."""
    lines = ""
    for path in map(Path, paths):
        copy = copies / path.relative_to(root)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(path.read_bytes())
        lines += f"{copy}\n"
    command = [str(loop), str(WORKERS)]
    return float(subprocess.check_output(command, input=lines + "\n", text=True))


def bench_plain(kwatt: Path, loop: Path, root: Path, nodes: int, rounds: int) -> list[Line]:
    ticks_s, loops_s, counts, needless = [], [], [], 0
    dice = random.Random(1)
    with serve(kwatt, root, XEON_8260, nodes, interval_s=3600) as server:
        render_s, began = server.ready_s, time.monotonic()
        server.change_loads(nodes, dice)
        # There has to be time for a tick and for new loads. The first tick writes the most.
        interval_s = 1 + 2 * (server.tick_after(0)["seconds"] + time.monotonic() - began)
    with serve(kwatt, root, XEON_8260, nodes, interval_s=interval_s) as server:
        resume_s, seq = server.ready_s, server.tick_after(1)["seq"]
        with server.paused():
            watch, is_comparable = Watch(root), False
        for _ in range(2 * rounds + 3):
            tick = server.tick_after(seq)
            next_tick = time.monotonic() - tick["seconds"] - 2 * POLL_S + interval_s
            server.change_loads(nodes, dice)
            is_alone = server.tick_after(0)["seq"] == seq + 1
            # It must stand still while the files are compared, and not compete with the loop.
            with server.paused():
                is_between_ticks = time.monotonic() < next_tick
                written, changed = watch.look()
                loop_s = replace_copies(loop, changed, root, root.with_suffix(".copies"))
            if is_comparable and is_alone and is_between_ticks:
                ticks_s.append(tick["seconds"])
                loops_s.append(loop_s)
                counts.append(len(changed))
                needless += max(len(written), tick["filesWritten"]) - len(changed)
            seq, is_comparable = tick["seq"], is_alone and is_between_ticks
            if len(ticks_s) == rounds:
                break
        else:
            raise RunFailed("this machine is too busy to change the loads between two ticks")
    tick_s, loop_s = statistics.median(ticks_s), statistics.median(loops_s)
    tick_figure = f"{tick_s * 1e3:.1f} ms, {tick_s / loop_s:.2f}x the loop's {loop_s * 1e3:.1f} ms"
    files_figure = f"{statistics.median_low(counts):,} of {len(watch.seen):,}"
    return [
        (f"plain tick: {tick_figure}", f"{MOST_TICK_COST}x", tick_s <= MOST_TICK_COST * loop_s),
        (f"files changed: {files_figure}; others written: {needless}", "0", needless == 0),
        (f"render: {render_s:.2f} s", f"{JOULIE_RENDER_S:g} s", render_s < JOULIE_RENDER_S),
        (f"resume: {resume_s:.2f} s", f"Joulie takes {JOULIE_RESUME_S} s", None),
    ]


def bench_fuse(kwatt: Path, root: Path, nodes: int, rounds: int) -> list[Line]:
    ticks_s, dice = [], random.Random(1)
    with serve(kwatt, root, XEON_8260, nodes, "--fuse") as server:
        for _ in range(rounds):
            server.change_loads(nodes, dice)
            ticks_s.append(server.tick_after(server.tick_after(0)["seq"])["seconds"])
    tick_s = statistics.median(ticks_s)
    gain = JOULIE_TICK_S / tick_s
    figure = f"FUSE tick: {tick_s * 1e3:.2f} ms, {gain:.0f}x as fast as Joulie's 105 ms"
    return [(figure, f"{LEAST_FUSE_GAIN}x", gain >= LEAST_FUSE_GAIN)]


def bench_tool(kwatt: Path, root: Path) -> list[Line]:
    node, calls_s = root / "n-0", []
    command = [str(node / "bin/nvidia-smi"), "--query-gpu=index,power.draw", "--format=csv"]
    with serve(kwatt, root, "nvidia-h100-sxm-8gpu", 1):
        for _ in range(TOOL_CALLS):
            began = time.perf_counter()
            subprocess.run(command, env={}, stdout=subprocess.DEVNULL, check=True)
            calls_s.append(time.perf_counter() - began)
    call_s = statistics.median(calls_s)
    figure = f"nvidia-smi for 8 GPUs: {call_s * 1e3:.1f} ms"
    return [(figure, f"{MOST_TOOL_CALL_S * 1e3:g} ms", call_s < MOST_TOOL_CALL_S)]


def usual_folder() -> Path:
    """Memory if there is enough, since a disk slows the bare loop more than it does kwatt."""
    memory = Path("/dev/shm")
    has_room = memory.is_dir() and shutil.disk_usage(memory).free > ROOM_NEEDED
    return memory if has_room else Path(tempfile.gettempdir())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "kwatt", type=Path, help="the binary, with examples/replace_files beside it"
    )
    parser.add_argument("--nodes", type=int, default=200, help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=15, help="default: %(default)s")
    parser.add_argument(
        "--folder", type=Path, default=usual_folder(), help="of the trees; default: %(default)s"
    )
    arguments = parser.parse_args()
    kwatt, nodes, rounds = arguments.kwatt.resolve(), arguments.nodes, arguments.rounds
    loop = kwatt.parent / "examples/replace_files"
    if nodes < 1 or rounds < 1 or not loop.is_file():
        parser.error(f"expected at least 1 node and 1 round, and the example {loop}")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        lines = bench_plain(kwatt, loop, Path(folder, "plain"), nodes, rounds)
        lines += bench_fuse(kwatt, Path(folder, "fuse"), nodes, rounds)
    # Programs may not be run from every memory file system.
    with tempfile.TemporaryDirectory() as folder:
        lines += bench_tool(kwatt, Path(folder, "tool"))
    print(
        f"Emulate mode: {nodes} nodes in {arguments.folder}, {WORKERS} threads, medians of wall time"
    )
    for figure, target, is_met in lines:
        verdict = {True: "meets ", False: "MISSES ", None: ""}[is_met]
        print(f"{figure:<68}{verdict}{target}")
    return 1 if any(is_met is False for _, _, is_met in lines) else 0


if __name__ == "__main__":
    sys.exit(main())
