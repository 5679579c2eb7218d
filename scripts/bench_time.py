"""The benchmarks of virtual time."""

import subprocess
import sys
from pathlib import Path

from bench_tools import Command, at_most, failing, measure, once, row, run, save, shown

READS = r"""
#include <stdio.h>
#include <time.h>
int main(void) {
  struct timespec began, now;
  clock_gettime(CLOCK_MONOTONIC, &began);
  for (int read = 0; read < 1000000; read++) clock_gettime(CLOCK_MONOTONIC, &now);
  printf("took %f\n", now.tv_sec - began.tv_sec + (now.tv_nsec - began.tv_nsec) / 1e9);
}
"""


def scenario(name: str, command: Command, mode: str) -> Command:
    return run(save(name, {"time": mode, "agent": {"command": command}, "scenarios": {name: {}}}))


def sleep() -> None:
    nothing, hour = measure(21, scenario("empty", ["true"], "real"), scenario("hour", ["sleep", "3600"], "virtual"))
    at_most("`sleep 3600` in virtual time", hour.wall, "an empty scenario", nothing.wall, 3)


def clock() -> None:
    # proof shows what a subject has printed only if it fails.
    command = failing(scenario("reads", ["sh", "-c", "sleep 3600; /suite/reads; false"], "virtual"))
    subprocess.run(["cc", "-O2", "-xc", "-o", "reads/reads", "-"], input=READS, text=True, check=True)
    untraced, virtual = measure(21, ["reads/reads"], command)
    at_most("A million reads of the clock in C, after a jump", virtual.own, "untraced", untraced.own, 1.5)


def unskipped() -> None:
    def hermes(mode: str) -> Command:
        return run(save(f"hermes-{mode}", {"extends": "hermes", "time": mode}), "--only", "agent-loop")

    real, virtual = measure(5, hermes("real"), hermes("virtual"))
    at_most("One Hermes scenario in virtual time", virtual.wall, "real time", real.wall, 1.1)


def backoff() -> None:
    def outage(mode: str) -> Command:
        agent = {"use": "claude-code", "env": {"CLAUDE_CODE_MAX_RETRIES": None}}
        down = {"steps": [{"fault": {"status": 503}}], "expect": {"exit": "nonzero"}}
        content = {"time": mode, "budget": "5m", "agent": agent, "scenarios": {"down": down}}
        return run(save(f"outage-{mode}", dict(content)), out=mode)

    def requests(out: str) -> int:
        return Path(out, "scenarios/down/events.jsonl").read_text().count('"status":503')

    (virtual,) = measure(5, outage("virtual"))
    real = once(outage("real"))
    if requests("real") != requests("virtual"):
        sys.exit(f"{requests('real')} requests in real time, but {requests('virtual')} in virtual time")
    factor = real.wall / virtual.wall
    against = f"{factor:.0f} × faster than real time ({shown(real.wall)})"
    row(f"Claude Code's back-off, {requests('real')} requests", shown(virtual.wall), against, "≥ 20 ×", factor >= 20)
