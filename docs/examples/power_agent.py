#!/usr/bin/env python3
"""Shares so many watts among a node's CPU packages, and reports what they draw.

kwatt cluster up --emulate --agent "python3 power_agent.py 200"
"""

import os
import sys
import time
from pathlib import Path

WATTS = float(sys.argv[1])
NODE = os.environ["NODE_NAME"]
LIMIT = "constraint_0_power_limit_uw"


def read(file: Path) -> int:
    return int(file.read_text())


zones = sorted(Path("/host-sys/class/powercap").glob("intel-rapl:?"))
packages = [zone for zone in zones if (zone / "name").read_text().startswith("package")]
# AMD's packages only count.
limits = [zone / LIMIT for zone in packages if (zone / LIMIT).exists()]
for limit in limits:
    limit.write_text(str(int(WATTS * 1e6 / len(limits))))
print(f"{NODE}: limited {len(limits)} packages", flush=True)

while True:
    began, before = time.monotonic(), [read(zone / "energy_uj") for zone in packages]
    time.sleep(2)
    # A counter wraps around.
    used = sum(
        (read(zone / "energy_uj") - earlier) % read(zone / "max_energy_range_uj")
        for zone, earlier in zip(packages, before, strict=True)
    )
    print(f"{NODE}: {used / 1e6 / (time.monotonic() - began):.0f} W", flush=True)
