"""usage: python3 fetch_node.py PREFIX NAME@VERSION...

Does what `npm install --global --prefix PREFIX` would for Node and npm themselves, on a system that has no npm.
Neither has a dependency to fetch or a script to run. A version may leave out its last numbers.
"""

from __future__ import annotations

import base64
import hashlib
import json
import os
import re
import sys
import tarfile
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path


def npm_settings() -> dict[str, str]:
    path = os.environ.get("NPM_CONFIG_USERCONFIG")
    lines = Path(path).read_text().splitlines() if path else []
    pairs = (line.split("=", 1) for line in lines if "=" in line)
    settings = {name.strip(): value.strip().strip("\"'") for name, value in pairs}
    if registry := os.environ.get("npm_config_registry") or os.environ.get("NPM_CONFIG_REGISTRY"):
        settings["registry"] = registry
    return settings


def authorization(url: str, settings: dict[str, str]) -> str | None:
    """An .npmrc gives credentials as //HOST/PATH/:KEY, and the longest path that fits counts."""
    scopes = {name.rsplit(":", 1)[0] for name in settings if name.startswith("//")}
    for scope in sorted(scopes, key=len, reverse=True):
        if url.split(":", 1)[1].startswith(scope.rstrip("/") + "/"):
            token, basic, user, password = (
                settings.get(f"{scope}:{key}") for key in ("_authToken", "_auth", "username", "_password")
            )
            if user and password:
                basic = base64.b64encode(f"{user}:".encode() + base64.b64decode(password)).decode()
            if token or basic:
                return f"Bearer {token}" if token else f"Basic {basic}"
    return None


def download(url: str, settings: dict[str, str]) -> bytes:
    proxy = settings.get("https-proxy") or settings.get("proxy")
    proxies = urllib.request.ProxyHandler({"http": proxy, "https": proxy} if proxy else None)
    request = urllib.request.Request(url, headers={"Accept": "application/vnd.npm.install-v1+json, */*"})
    if credentials := authorization(url, settings):
        request.add_unredirected_header("Authorization", credentials)
    try:
        return urllib.request.build_opener(proxies).open(request, timeout=180).read()
    except OSError as error:
        sys.exit(f"cannot fetch {url}: {error}")


def newest_release(name: str, wanted: str, settings: dict[str, str]) -> dict:
    registry = settings.get("registry", "https://registry.npmjs.org").rstrip("/")
    releases = json.loads(download(f"{registry}/{name}", settings))["versions"]
    fitting = [own for own in releases if re.fullmatch(r"[\d.]+", own) and f"{own}.".startswith(f"{wanted}.")]
    if not fitting:
        sys.exit(f"the registry has no version {wanted} of {name}")
    release = releases[max(fitting, key=lambda version: [int(number) for number in version.split(".")])]
    # As npm does, for a mirror that passes on the public registry's addresses.
    release["dist"]["tarball"] = release["dist"]["tarball"].replace("https://registry.npmjs.org", registry, 1)
    return release


def integrity_of(release: dict) -> str:
    """Some registries give only the older `shasum`."""
    dist = release["dist"]
    if dist.get("integrity"):
        return dist["integrity"].split()[0]
    if dist.get("shasum"):
        return "sha1-" + base64.b64encode(bytes.fromhex(dist["shasum"])).decode()
    sys.exit(f"the registry gives no digest for {release['name']}")


def tarball(release: dict, settings: dict[str, str]) -> Path:
    downloads, integrity = Path(os.environ["PROOF_DOWNLOADS"]), integrity_of(release)
    kept = downloads / urllib.parse.quote(integrity, safe="")
    if not kept.exists():
        content = download(release["dist"]["tarball"], settings)
        algorithm, digest = integrity.split("-", 1)
        if hashlib.new(algorithm, content).digest() != base64.b64decode(digest):
            sys.exit(f"the download of {release['name']} does not have the digest that the registry gives")
        downloads.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=downloads, delete=False) as staged:
            staged.write(content)
        os.rename(staged.name, kept)
    return kept


def unpack(archive: Path, folder: Path) -> None:
    with tarfile.open(archive) as members:
        for member in members:
            within = Path(member.name).parts[1:]
            if member.isfile() and ".." not in within and (content := members.extractfile(member)):
                target = folder.joinpath(*within)
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content.read())
                target.chmod(0o755 if member.mode & 0o100 else 0o644)


def install(prefix: Path, name: str, wanted: str) -> None:
    settings = npm_settings()
    release, folder = newest_release(name, wanted, settings), prefix / "lib" / "node_modules" / name
    unpack(tarball(release, settings), folder)
    (prefix / "bin").mkdir(exist_ok=True)
    for program, path in release["bin"].items():
        (folder / path).chmod(0o755)
        (prefix / "bin" / program).symlink_to(folder / path)
    print(f"added {name}@{release['version']}")


if __name__ == "__main__":
    for package in sys.argv[2:]:
        install(Path(sys.argv[1]), *package.split("@"))
