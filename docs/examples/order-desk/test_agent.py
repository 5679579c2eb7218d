"""Runs proof from pytest: a test for each scenario of proof.yaml, and one for `proof explore`."""

import json
import subprocess
from pathlib import Path

import pytest


def proof(*arguments: str | Path) -> str:
    ran = subprocess.run(["proof", *arguments], cwd=Path(__file__).parent, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.mark.parametrize("scenario", json.loads(proof("check", "--json"))["scenarios"])
def test_scenario(scenario: str, tmp_path: Path) -> None:
    proof("run", "--only", scenario, "--out", tmp_path)


def test_explore_finds_nothing(tmp_path: Path) -> None:
    proof("explore", "--agent", "agent.yaml", "--budget", "10m", "--out", tmp_path)
    # Exit 0 alone would also allow for entries that the budget left out.
    assert json.loads((tmp_path / "result.json").read_text())["complete"]
