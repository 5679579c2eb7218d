"""The benchmarks behind scripts/bench."""

import json
import os
import sys
from pathlib import Path
from statistics import median

from bench_explore import explore
from bench_time import backoff, clock, sleep, unskipped
from bench_tools import (
    PYTHON,
    Command,
    at_most,
    failing,
    isolated,
    measure,
    once,
    peak_memory,
    row,
    run,
    save,
    shown,
    suite,
)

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
REQUESTS = """
import http.client, os, ssl, statistics, time
def took(connection, path, status):
    began = time.perf_counter()
    connection.request("GET", path); response = connection.getresponse(); response.read(); connection.close()
    assert response.status == status
    return time.perf_counter() - began
trust, provider = ssl.create_default_context(), os.environ["ANTHROPIC_BASE_URL"].removeprefix("http://")
print("took", statistics.median(
    took(http.client.HTTPSConnection("api.test", context=trust), "/", 503)
    - took(http.client.HTTPConnection(provider), "/v1/models", 200) for _ in range(200)))
"""
UPLOAD = """
import http.client, os, time
connection, chunk = http.client.HTTPSConnection("api.test"), os.urandom(1 << 20)
connection.request("POST", "/", (chunk for _ in range(1024)), {"Content-Length": str(1 << 30)})
assert connection.getresponse().status == 200
time.sleep(0.3)
"""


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
    content = {"agent": {"command": [PYTHON, "-c", FLOOD]}, "secrets": {"KEY": {}}, "scenarios": {"flood": {}}}
    peak_memory("1 GiB of output and 1 GiB on loopback", run(save("flood", dict(content))))


def inspect() -> None:
    requests = ["proof", "exec", "--out", "evidence", "--overwrite", "--inspect", PYTHON, "-c", REQUESTS]
    (added,) = measure(5, failing(requests))
    row("An inspected request with its handshake, over a plain one", shown(added.own), "", "< 5 ms", added.own < 0.005)


def upload() -> None:
    network = {"stubs": {"api.test": [{"body": "fine"}]}}
    content = {"agent": {"command": [PYTHON, "-c", UPLOAD]}, "network": network, "secrets": {"KEY": {}}}
    peak_memory("an inspected upload of 1 GiB", run(save("upload", {**content, "scenarios": {"upload": {}}})))


def scale() -> None:
    few, many = measure(3, *(run(suite(f"many{count}", ["true"], count)) for count in [60, 600]))
    at_most("600 scenarios", many.wall, "60", few.wall, 11)
    for count in ["10000", "100000"]:
        once(run(suite(f"connects{count}", [PYTHON, "-c", CONNECTS, count]), out=count))
    for name, copies in [("verify", 1), ("compare", 2)]:
        few, many = measure(9, *(["proof", name, *[count] * copies] for count in ["10000", "100000"]))
        at_most(f"`{name}`, 100,000 events", many.wall, "10,000", few.wall, 11)


if __name__ == "__main__":
    every = [empty, hermes, files, connects, turn, memory, scale, sleep, clock, unskipped, backoff, inspect, upload]
    groups = {group.__name__: group for group in [*every, explore]}
    if unknown := set(sys.argv[2:]) - set(groups):
        sys.exit(f"no group {', '.join(sorted(unknown))}; the groups are {' '.join(groups)}")
    os.makedirs(sys.argv[1])
    os.chdir(sys.argv[1])
    print("| Work | Figure | Against | Target | Holds |\n|---|---|---|---|---|")
    # Exploring takes longer than all the rest, so it runs only if it is named.
    for name in sys.argv[2:] or [group.__name__ for group in every]:
        groups[name]()
