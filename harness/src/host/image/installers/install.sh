# shellcheck shell=sh
# usage: sh install.sh venv | pip ARGUMENT... | node VERSION NPM_VERSION | npm PACKAGE...
# Installs into /opt/subject. $PROOF_DOWNLOADS is a folder that outlasts the image.
set -eu
here=$(dirname "$0")
subject=/opt/subject

# What is compiled from source on one system may not run on another.
# shellcheck source=/dev/null
system=$([ ! -r /etc/os-release ] || . /etc/os-release && echo "${ID:-linux}${VERSION_ID:-}")
export PROOF_DOWNLOADS="${PROOF_DOWNLOADS:-/tmp/downloads}/$system"

has() { command -v "$1" >/dev/null; }
fail() { echo "$1" >&2 && exit 1; }

npm_install() {
  # Many packages fetch or build their program in a script, and npm 12 runs none unless it is told to.
  npm_config_dangerously_allow_all_scripts=true npm install --global --prefix $subject --cache "$PROOF_DOWNLOADS/npm" \
    --ignore-scripts=false --install-links --no-fund --no-audit --no-update-notifier ${PROOF_REFRESH:+--prefer-online} "$@"
}

job=$1
shift
case $job in
  venv)
    has python3 || fail "\`image.pip\` needs python3, with its venv module, in the system's folders or the base image"
    python3 -m venv $subject
    ;;
  pip)
    $subject/bin/python -B "$here/install_python.py" "$@"
    ;;
  node)
    node=node-linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')
    if has npm; then
      npm_install -- "$node@$1" "npm@$2"
    else
      has python3 || fail "\`image.node\` needs npm or python3 to fetch Node with"
      python3 -B "$here/fetch_node.py" $subject "$node@$1" "npm@$2"
    fi
    $subject/bin/node --version || fail "this Node does not run here; it needs glibc and libstdc++, and from Node 25 libatomic"
    ;;
  npm)
    has npm || fail "\`image.npm\` needs npm, and this system has none; bring one with \`image.node\`, such as \`node: \"22\"\`"
    # Otherwise native modules would be built against the headers of another Node.
    for node in "$subject"/lib/node_modules/node-linux-*; do
      [ ! -d "$node" ] || export npm_config_nodedir="$node"
    done
    npm_install "$@"
    node "$here/name_programs.js" $subject
    ;;
esac
