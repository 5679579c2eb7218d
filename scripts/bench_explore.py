"""The benchmarks of `proof explore`. As a program, it runs a command and says whose the CPU time was."""

import ctypes
import json
import os
import resource
import struct
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bench_tools import PYTHON, Command, row, shown

LIBRARIES = ["langchain", "pydantic-ai", "strands", "ai-sdk", "openai-agents", "openai-agents-js"]
PROFILES = " ".join(["hermes", "claude-code", "smolagents", *(f"{library}:default" for library in LIBRARIES)])
# `struct acct_v3` of acct(5), with only the version, the uid, the user and system times, and the program's name.
RECORD = struct.Struct("=xB6xI20x2H12x16s")
TICKS_IN_A_SECOND = 100


class Exploration(NamedTuple):
    wall: float
    starts: int
    is_finished: bool
    subject_cpu: float
    all_cpu: float


def subject_cpu(records: bytes) -> float:
    """The subject has a uid of its own. So have proof's relays, which are told by their name, as is `direct`."""
    ticks = 0
    for version, uid, user, system, name in RECORD.iter_unpack(records):
        if version != 3:
            sys.exit("this kernel does not write version 3 of process accounting")
        if uid != 0 and not name.startswith(b"proof"):
            ticks += sum((count & 0x1FFF) << (3 * (count >> 13)) for count in (user, system))
    return ticks / TICKS_IN_A_SECOND


def account_for(command: Command) -> None:
    """As process 1 of a namespace, so that the kernel's records are of the command alone, and orphans are counted."""
    records = Path("accounting")
    records.write_bytes(b"")
    if ctypes.CDLL(None, use_errno=True).acct(bytes(records)):
        sys.exit(f"cannot turn on process accounting: {os.strerror(ctypes.get_errno())}")
    began = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    wall = time.perf_counter() - began
    # A finding is exit 1.
    if done.returncode not in (0, 1):
        sys.exit(f"{command} failed:\n{done.stdout[-3000:]}")
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(wall, subject_cpu(records.read_bytes()), usage.ru_utime + usage.ru_stime)


def explored(agent: str, *options: str) -> Exploration:
    # The budget is ample, so that a run that misses the target still gives its time.
    command = ["proof", "explore", "--agent", agent, "--engine", "local", "--budget", "2h", *options]
    apart = ["unshare", "--pid", "--fork", "--mount-proc", PYTHON, "-B", __file__]
    printed = subprocess.check_output([*apart, *command, "--out", "evidence", "--overwrite"], text=True)
    wall, subject, everything = map(float, printed.split())
    result = json.loads(Path("evidence/result.json").read_text())
    coverage = result["exploration"]["coverage"]
    if len(coverage) != 1:
        sys.exit(f"{agent} has the modes {', '.join(coverage)}; name one, as in PROFILE:MODE")
    # An agent that cannot get through the plain conversation is quick to explore.
    is_finished = result["complete"] and any(own["passed"] for own in coverage.values())
    return Exploration(wall, len(result["scenarios"]), is_finished, subject, everything)


def explore() -> None:
    for agent in os.environ.get("PROFILES", PROFILES).split():
        # This only installs the agent, and warms caches.
        explored(agent, "--only", "plain")
        packed = explored(agent)
        work, holds = f"Explore `{agent}`, depth 1", packed.is_finished and packed.wall <= 120
        row(work, shown(packed.wall), f"{packed.starts} starts", "≤ 120 s", holds)
        share = packed.subject_cpu / packed.all_cpu
        against = f"{shown(packed.subject_cpu)} of {shown(packed.all_cpu)}"
        row(f"{work}, the subject's share of CPU", f"{share:.0%}", against, "≥ 90%", share >= 0.9)
        unpacked = explored(agent, "--unpacked")
        factor = unpacked.wall / packed.wall
        against = f"`--unpacked` ({shown(unpacked.wall)}, {unpacked.starts} starts)"
        row(f"{work}, packing", f"{factor:.1f} × as fast", against, "≥ 4 ×", packed.is_finished and factor >= 4)


if __name__ == "__main__":
    account_for(sys.argv[1:])
