"""The benchmarks behind scripts/bench. Commands that are compared take turns, and each figure is a median."""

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
FILE_CALLS = """
import os, time
began = time.perf_counter()
for _ in range(25_000):
    os.stat("/usr/bin/env"); file = os.open("/usr/bin/env", os.O_RDONLY); os.read(file, 64); os.close(file)
print("took", time.perf_counter() - began)
"""
CONNECTS = """
import socket, sys
server = socket.create_server(("127.0.0.1", 0))
for _ in range(int(sys.argv[1])):
    with socket.socket() as client:
        client.connect(server.getsockname()); server.accept()[0].close()
"""
FLOOD = """
import socket, sys, time
server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname())
peer, chunk = server.accept()[0], b"x" * 32768
for _ in range(32768):
    sys.stdout.buffer.write(chunk); client.sendall(chunk); peer.recv(32768, socket.MSG_WAITALL)
time.sleep(0.3)
"""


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


def empty() -> None:
    def recipe(pause: str, flags: str) -> Command:
        script = f"tcpdump -i lo -w /tmp/p & {pause} strace -f {flags} -e trace=connect -o /tmp/t true; {pause} kill $!"
        return [*docker, "--cap-add", "SYS_PTRACE", "proof-recipe", "sh", "-ec", script]

    docker, nothing = ["docker", "run", "--rm", "--network", "none"], suite("empty", ["true"])
    recipes = [recipe("sleep 1;", ""), recipe("", ""), recipe("", "--seccomp-bpf")]
    proofs = [run(nothing), run(nothing, "--image", "proof-recipe"), run("consent")]
    usual, hurried, filtered, bare, local, contained, six = (
        cost.wall for cost in measure(15, *recipes, [*docker, "proof-recipe", "true"], *proofs)
    )
    row(
        "The recipe around `true`",
        shown(usual),
        f"{shown(hurried)} without sleeps; {shown(filtered)} with `--seccomp-bpf` too",
        "",
        None,
    )
    for work, figure, factor in [("One empty scenario, local", local, 30), ("Six scenarios, `direct`, local", six, 8)]:
        row(
            work,
            shown(figure),
            f"{usual / figure:.0f} × faster than the recipe",
            f"≥ {factor} ×",
            usual / figure >= factor,
        )
    at_most("One empty scenario, Docker", contained, "`docker run`", bare, 1.3)


def hermes() -> None:
    one = run("hermes", "--only", "agent-loop")
    once(one)
    image = json.loads(Path("evidence/result.json").read_text())["image"]["id"].removeprefix("local:")
    subject = f"{os.environ['PROOF_CACHE']}/images/{image}/current/subject"
    mounts = """mount -t tmpfs none /opt; mkdir /opt/subject /opt/home; mount --bind -r "$1" /opt/subject
        echo nameserver 127.0.0.1 >/opt/resolv.conf; mount --bind /opt/resolv.conf /etc/resolv.conf"""
    bare = isolated(f'{mounts}; {PYTHON} "$2"', subject, str(Path(__file__).with_name("bench_floor.py")))
    floor, single, six = measure(7, bare, one, run("hermes", "--jobs", "2"))
    at_most("One Hermes scenario", single.wall, "the floor", floor.own, 1.05)
    at_most("Six Hermes scenarios, two at a time", six.wall, "one's floor", floor.own, 3.3)


def files() -> None:
    subject = [PYTHON, "-c", FILE_CALLS]
    floor, watched = measure(
        21, isolated('exec "$@"', *subject), ["proof", "exec", "--out", "evidence", "--overwrite", *subject]
    )
    at_most("100,000 file calls, as the subject times them", watched.own, "the floor", floor.own, 1.1)
    at_most("100,000 file calls, the whole command", watched.wall, "the floor", floor.wall, 1.1)


def connects() -> None:
    subject = [PYTHON, "-c", CONNECTS, "20000"]
    script = (
        'tcpdump -i lo -w - >packets & sleep 1; strace -f --seccomp-bpf -e trace=connect -o trace "$@"; kill $!; wait'
    )
    recipe, watched = measure(9, isolated(script, *subject), run(suite("connects", subject)))
    against = f"{watched.cpu / recipe.cpu:.2f} × `strace --seccomp-bpf` and tcpdump ({shown(recipe.cpu)})"
    row("20,000 loopback connects, none dropped, CPU", shown(watched.cpu), against, "< 1 ×", watched.cpu < recipe.cpu)


def turn() -> None:
    def turns(count: int) -> Command:
        steps = [{"call": {"tool": "drop.list_capabilities", "repeat": count}}, {"say": "Done."}]
        content = {"extends": "consent", "scenarios": {"turns": {"steps": steps}}}
        return run(save(f"turns{count}", dict(content)), "--only", "turns")

    def each_of(count: int) -> float:
        once(turns(count))
        events = map(json.loads, Path("evidence/scenarios/turns/events.jsonl").read_text().splitlines())
        times = [event["ms"] for event in events if event["event"] == "model_request"]
        return (times[count] - times[0]) / count / 1000

    for count in [10, 100]:
        each = median(each_of(count) for _ in range(21))
        row(f"One streamed tool turn, of {count} in a conversation", shown(each), "", "< 2 ms", each < 0.002)


def memory() -> None:
    def children(pid: int) -> list[int]:
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def peak(pid: int) -> float:
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024

    content = {"agent": {"command": [PYTHON, "-c", FLOOD]}, "secrets": {"KEY": {}}, "scenarios": {"flood": {}}}
    proof = subprocess.Popen(run(save("flood", dict(content))), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    host = guest = 0.0
    while proof.poll() is None:
        time.sleep(0.05)
        try:
            host, guest = peak(proof.pid), peak(children(children(proof.pid)[0])[0])
        except (OSError, IndexError):
            continue
    holds = proof.returncode == 0 and 0 < max(host, guest) < 64
    row(
        "Peak memory, 1 GiB of output and 1 GiB on loopback",
        f"host {host:.0f} MiB, guest {guest:.0f} MiB",
        "",
        "< 64 MiB each",
        holds,
    )


def scale() -> None:
    few, many = measure(3, *(run(suite(f"many{count}", ["true"], count)) for count in [60, 600]))
    at_most("600 scenarios", many.wall, "60", few.wall, 11)
    for count in ["10000", "100000"]:
        once(run(suite(f"connects{count}", [PYTHON, "-c", CONNECTS, count]), out=count))
    for name, copies in [("verify", 1), ("compare", 2)]:
        few, many = measure(9, *(["proof", name, *[count] * copies] for count in ["10000", "100000"]))
        at_most(f"`{name}`, 100,000 events", many.wall, "10,000", few.wall, 11)


if __name__ == "__main__":
    groups = {group.__name__: group for group in [empty, hermes, files, connects, turn, memory, scale]}
    os.makedirs(sys.argv[1])
    os.chdir(sys.argv[1])
    print("| Work | Figure | Against | Target | Holds |\n|---|---|---|---|---|")
    for name in sys.argv[2:] or groups:
        groups[name]()
