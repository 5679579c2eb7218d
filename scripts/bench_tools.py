"""How the benchmarks measure and print. Commands that are compared take turns, and each figure is a median."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

Command = list[str]
PYTHON = "/usr/bin/python3"


class Cost(NamedTuple):
    wall: float
    cpu: float
    # What the subject measured of itself, if it said.
    own: float


def machine_cpu() -> float:
    """A child's own count would leave out a sandbox that it has not waited for."""
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def once(command: Command) -> Cost:
    cpu, began = machine_cpu(), time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    wall = time.perf_counter() - began
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout[-3000:]}")
    own = re.search(r"took (\S+)", done.stdout)
    return Cost(wall, machine_cpu() - cpu, float(own[1]) if own else wall)


def measure(rounds: int, *commands: Command) -> list[Cost]:
    """The first round only prepares images and warms caches."""
    samples = [[once(command) for command in commands] for _ in range(rounds + 1)][1:]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*samples, strict=True)]


def run(suite: str, *options: str, out: str = "evidence") -> Command:
    return ["proof", "run", suite, "--out", out, "--overwrite", *options]


def failing(command: Command) -> Command:
    """For a run of proof that is meant to end in FAIL."""
    return ["sh", "-c", '"$@"; test $? = 1', "sh", *command]


def suite(name: str, command: Command, count: int = 1) -> str:
    return save(name, {"agent": {"command": command}, "scenarios": {f"s{index}": {} for index in range(count)}})


def save(name: str, content: dict[str, object]) -> str:
    Path(name).mkdir(exist_ok=True)
    Path(name, "proof.json").write_text(json.dumps(content))
    return name


def isolated(script: str, *arguments: str) -> Command:
    return ["unshare", "-n", "-m", "sh", "-ec", f"ip link set lo up; {script}", "sh", *arguments]


def shown(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.2f} s"


def row(work: str, figure: str, against: str, target: str, holds: bool | None) -> None:
    print(
        f"| {work} | {figure} | {against} | {target} | {'' if holds is None else 'yes' if holds else 'no'} |",
        flush=True,
    )


def at_most(work: str, figure: float, name: str, base: float, factor: float) -> None:
    row(work, shown(figure), f"{figure / base:.2f} × {name} ({shown(base)})", f"≤ {factor} ×", figure <= factor * base)


def peak_memory(work: str, command: Command) -> None:
    def children(pid: int) -> list[int]:
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def peak(pid: int) -> float:
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024

    proof = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    host = guest = 0.0
    while proof.poll() is None:
        time.sleep(0.05)
        try:
            host, guest = peak(proof.pid), peak(children(children(proof.pid)[0])[0])
        except (OSError, IndexError):
            continue
    holds = proof.returncode == 0 and 0 < max(host, guest) < 64
    row(f"Peak memory, {work}", f"host {host:.0f} MiB, guest {guest:.0f} MiB", "", "< 64 MiB each", holds)
