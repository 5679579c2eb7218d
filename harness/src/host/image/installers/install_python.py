"""usage: python install_python.py ARGUMENT...

Does what `pip install ARGUMENT...` would in this Python's virtualenv, but with uv, which is many times faster.
What can be used again is kept in the folder $PROOF_DOWNLOADS. This runs on the image's Python, which may be old.
"""

from __future__ import annotations

import ast
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import bytecode

UV_RELEASE = "uv==0.13.15"
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
# These do not change which packages are installed. The file that `cert` names is in $SSL_CERT_FILE.
HARMLESS_SETTINGS = re.compile(
    "break-system-packages|(no-)?cache-dir|cert|compile|disable-pip-version-check|no-color|no-input|no-.*warn.*"
    "|progress-bar|quiet|require-virtualenv|retries|root-user-action|verbose"
)


class PipNeededError(Exception):
    """Says why uv cannot stand in for pip here."""


def pip_settings() -> dict[str, str]:
    listing = subprocess.run([*PIP, "config", "list"], check=True, stdout=subprocess.PIPE, text=True).stdout
    settings = {}
    for section in ("global.", "install.", ":env:."):
        for line in listing.splitlines():
            if line.startswith(section):
                name, value = line[len(section) :].split("=", 1)
                settings[name] = ast.literal_eval(value)
    return {name: value for name, value in settings.items() if value and not HARMLESS_SETTINGS.fullmatch(name)}


def uv_variables(settings: dict[str, str]) -> dict[str, str]:
    """uv reads none of pip's settings."""
    variables = {}
    for name, value in settings.items():
        words = " ".join(value.split())
        if name == "index-url":
            variables["UV_DEFAULT_INDEX"] = value
        elif name == "extra-index-url":
            # pip takes the best version from any index, where uv would stop at the first that has the package.
            variables.update(UV_EXTRA_INDEX_URL=words, UV_INDEX_STRATEGY="unsafe-best-match")
        elif name == "find-links":
            # pip passes over a folder that is not there, where uv would stop.
            places = [place for place in value.split() if re.match("https?:", place) or Path(place).exists()]
            if places:
                variables["UV_FIND_LINKS"] = ",".join(places)
        elif name == "trusted-host":
            variables["UV_INSECURE_HOST"] = words
        elif name == "constraint":
            variables["UV_CONSTRAINT"] = words
        elif name == "proxy":
            variables.update(HTTP_PROXY=value, HTTPS_PROXY=value)
        elif name in ("timeout", "default-timeout"):
            variables["UV_HTTP_TIMEOUT"] = str(max(1, round(float(value))))
        else:
            raise PipNeededError(f"pip's setting `{name}` is not passed on to uv")
    return variables


def fetch_uv(downloads: Path) -> Path:
    folder = downloads / UV_RELEASE
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=downloads) as staging:
            fetched = Path(staging, "uv")
            options = ["--quiet", "--no-cache-dir", "--only-binary", ":all:", "--target", str(fetched)]
            # The subject's pins are not for the installer.
            unpinned = {name: value for name, value in os.environ.items() if name != "PIP_CONSTRAINT"}
            if subprocess.call([*PIP, "install", *options, UV_RELEASE], env=unpinned):
                raise PipNeededError(f"{UV_RELEASE} could not be fetched")
            try:
                fetched.rename(folder)
            except OSError:
                # Another run may have got there first.
                if not folder.exists():
                    raise
    return folder / "bin" / "uv"


def run_uv(command: list[str], arguments: list[str], downloads: Path) -> int:
    variables = uv_variables(pip_settings())
    uv = fetch_uv(downloads)
    options = ["--python", sys.executable, "--cache-dir", str(downloads / "uv")]
    # A link would let a later `setup` line change the cache, and so other images.
    options += ["--link-mode", "copy"]
    if os.environ.get("PROOF_REFRESH"):
        options.append("--refresh")
    status = subprocess.call([str(uv), *command, *options, *arguments], env={**os.environ, **variables})
    if status == 0:
        bytecode.compile_folder(Path(sysconfig.get_path("purelib")), downloads / "bytecode")
    return status


def install(arguments: list[str], downloads: Path) -> int:
    try:
        return run_uv(["pip", "install", "--no-config", "--no-sources"], arguments, downloads)
    except PipNeededError as reason:
        if arguments[0].startswith("--exclude-newer"):
            sys.exit(f"`image.before` needs uv, but {reason}")
        print(f"proof: installing with pip, as {reason}", flush=True)
        return subprocess.call([*PIP, "install", "--cache-dir", str(downloads / "pip"), *arguments])


def downloads_folder() -> Path:
    shared = Path(os.environ["PROOF_DOWNLOADS"])
    shared.mkdir(parents=True, exist_ok=True)
    return shared


if __name__ == "__main__":
    sys.exit(install(sys.argv[1:], downloads_folder()))
