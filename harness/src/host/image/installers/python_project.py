"""usage: python python_project.py OPTION...

Installs the project in this folder into this Python's virtualenv, with its dependencies. All that comes from the
folder is installed as editable, so that no copy of its code can go stale.
"""

from __future__ import annotations

import json
import os
import re
import sys
import sysconfig
from pathlib import Path

from install_python import PipNeededError, downloads_folder, install, run_uv

# The copy has no history for these tools to take a version from.
VERSION_VARIABLES = ("SETUPTOOLS_SCM_PRETEND_VERSION", "PDM_BUILD_SCM_VERSION", "UV_DYNAMIC_VERSIONING_BYPASS")


def has_table(manifest: str, name: str) -> bool:
    return re.search(rf"^\s*\[{re.escape(name)}[].]", manifest, re.MULTILINE) is not None


def sync(options: list[str], downloads: Path) -> int:
    """Does what `uv run` would."""
    if Path("uv.lock").exists():
        # With a new time limit, uv would set the lock aside.
        options = [option for option in options if not option.startswith("--exclude-newer")]
    options = ["--no-build" if option.startswith("--only-binary") else option for option in options]
    os.environ["UV_PROJECT_ENVIRONMENT"] = sys.prefix
    try:
        return run_uv(["sync", "--inexact", "--all-packages"], options, downloads)
    except PipNeededError as reason:
        sys.exit(f"`image.project` needs uv, but {reason}")


def copied_folders() -> list[str]:
    """The folders of the project that were installed as copies."""
    records = Path(sysconfig.get_path("purelib")).glob("*.dist-info/direct_url.json")
    origins = [json.loads(record.read_text()) for record in records]
    folders = [own["url"] for own in origins if "dir_info" in own and not own["dir_info"].get("editable")]
    return [url for url in folders if f"{url}/".startswith(f"{Path.cwd().as_uri()}/")]


def install_project(options: list[str], downloads: Path) -> int:
    manifest = Path("pyproject.toml").read_text() if Path("pyproject.toml").exists() else ""
    if re.search("scm|hatch-vcs|dynamic-versioning", manifest):
        os.environ.update(dict.fromkeys(VERSION_VARIABLES, "0.0.0"))
    if has_table(manifest, "project") or has_table(manifest, "tool.uv.workspace"):
        status = sync(options, downloads)
        if status and "requires-python" in manifest:
            print(f"if the project needs another Python than {sys.version.split()[0]}, mount one, or use --image")
        # A project may declare its dependencies only there.
        if not status and Path("requirements.txt").exists() and not re.search(r"\bdependencies\b", manifest):
            status = install([*options, "-r", "requirements.txt"], downloads)
    else:
        wanted = ["-r", "requirements.txt"] if Path("requirements.txt").exists() else []
        if has_table(manifest, "build-system") or Path("setup.py").exists():
            wanted += ["-e", "."]
        status = install([*options, *wanted], downloads) if wanted else 0
    for url in copied_folders():
        status = status or install(["--no-deps", "--force-reinstall", "-e", url], downloads)
    return status


if __name__ == "__main__":
    sys.exit(install_project(sys.argv[1:], downloads_folder()))
