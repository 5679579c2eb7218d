# shellcheck shell=bash
# Sourced by the other scripts: moves to the top of the repository and installs what a build needs.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
PATH=$PATH:/usr/sbin:/sbin:${CARGO_HOME:-$HOME/.cargo}/bin

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Takes pairs of a Debian package and a command that succeeds if it is not needed.
need() {
  local missing=()
  while (($#)); do
    bash -c "$2" >/dev/null 2>&1 || missing+=("$1")
    shift 2
  done
  ((${#missing[@]})) || return 0
  if ! command -v apt-get >/dev/null; then
    echo "Please install your system's equivalents of these Debian packages: ${missing[*]}" >&2
    exit 3
  fi
  echo "Installing missing system packages: ${missing[*]}" >&2
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# The sandbox sees only the system's own Python, not one from pyenv or conda.
need \
  build-essential 'command -v cc' \
  libpcap-dev 'echo "#include <pcap.h>" | cc -E -' \
  python3-venv 'PATH=/usr/local/bin:/usr/bin:/bin python3 -c "import ensurepip"' \
  ca-certificates 'test -d /etc/ssl/certs'

if ! command -v cargo >/dev/null; then
  need curl 'command -v curl'
  echo "Installing Rust with rustup" >&2
  curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path
fi
