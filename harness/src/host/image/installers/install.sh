# shellcheck shell=sh
# shellcheck disable=SC2086 # Each OPTIONS is one argument with several words.
# usage: sh install.sh venv [PYTHON] | pip ARGUMENT... | node VERSION NPM_VERSION | npm OPTIONS PACKAGE...
#        sh install.sh project WORKING_TREE PYTHON_OPTIONS NPM_OPTIONS      (with - for a kind that it is not of)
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

run_npm() {
  # Many packages fetch or build their program in a script, and npm 12 runs none unless it is told to.
  npm_config_dangerously_allow_all_scripts=true npm --cache "$PROOF_DOWNLOADS/npm" --ignore-scripts=false \
    --no-fund --no-audit --no-update-notifier ${PROOF_REFRESH:+--prefer-online} "$@"
}

need_npm() {
  has npm || fail "\`image.$job\` needs npm, and this system has none; bring one with \`image.node\`, such as \`node: \"22\"\`"
  # Otherwise native modules would be built against the headers of another Node.
  for node in "$subject"/node/lib/node_modules/node-linux-*; do
    [ ! -d "$node" ] || export npm_config_nodedir="$node"
  done
}

# In one tree, so that they share their peers. Fails if they cannot agree on those.
install_together() {
  mkdir -p $subject/lib
  echo '{}' >$subject/lib/package.json
  run_npm install --prefix $subject/lib --install-links --save --no-package-lock "$@" >/tmp/npm.log 2>&1 && return
  cat /tmp/npm.log
  grep -q ERESOLVE /tmp/npm.log || exit 1
  rm $subject/lib/package.json
  echo "proof: these packages want different versions of a peer, so each gets a copy of its own"
  return 1
}

install_npm_project() {
  need_npm
  # It would build the copy, and the working tree's own build is what runs.
  node -e 'const own = require("./package.json"); for (const name of ["preprepare", "prepare", "postprepare", "prepublish"])
    delete (own.scripts || {})[name]; fs.writeFileSync("package.json", JSON.stringify(own))'
  if [ -f package-lock.json ] || [ -f npm-shrinkwrap.json ]; then run_npm ci $1; else run_npm install $1; fi
  node "$here/move_modules.js" $subject/dependencies/node_modules $subject/bin
  # The local engine makes this link in each sandbox.
  [ ! -w / ] || ln -sfn $subject/dependencies/node_modules /node_modules
}

job=$1
shift
case $job in
  venv)
    python=${1:-python3}
    has "$python" || fail "Python packages need python3, with its venv module, in the system's folders or the base image"
    "$python" -m venv $subject
    ;;
  pip)
    $subject/bin/python -B "$here/install_python.py" "$@"
    ;;
  node)
    # Apart from the other packages, as npm removes from a tree whatever it was not asked for.
    node=node-linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')
    if has npm; then
      run_npm install --global --prefix $subject/node -- "$node@$1" "npm@$2"
    else
      has python3 || fail "\`image.node\` needs npm or python3 to fetch Node with"
      python3 -B "$here/fetch_node.py" $subject/node "$node@$1" "npm@$2"
    fi
    mkdir -p $subject/bin
    ln -sf $subject/node/bin/* $subject/bin
    $subject/bin/node --version || fail "this Node does not run here; it needs glibc and libstdc++, and from Node 25 libatomic"
    ;;
  npm)
    need_npm
    options=$1
    shift
    if [ $# = 1 ] || ! install_together $options -- "$@"; then
      run_npm install --global --prefix $subject --install-links $options -- "$@"
    fi
    node "$here/name_programs.js" $subject
    ;;
  project)
    # What is installed points into a copy of the project, and a link to the working tree then takes the copy's place.
    cp -R /suite $subject/project
    cd $subject/project
    [ "$2" = - ] || $subject/bin/python -B "$here/python_project.py" $2
    [ "$3" = - ] || install_npm_project "$3"
    cd /
    rm -rf $subject/project
    ln -s "$1" $subject/project
    ;;
esac
