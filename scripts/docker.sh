# shellcheck shell=bash
# Sourced after setup.sh: finds a Docker daemon or starts a private one, and makes the base image on it.
# Sets $scratch, a folder that goes when the script ends.

need docker.io 'command -v dockerd && command -v docker'

scratch=$(mktemp -d /tmp/proof.XXXXXX)
chmod 755 "$scratch"

tidy() {
  if [[ -f $scratch/docker.pid ]]; then
    local pid
    pid=$(as_root cat "$scratch/docker.pid")
    as_root kill "$pid" && timeout 60 tail --pid="$pid" -f /dev/null
    as_root umount "$scratch/exec/netns/default" 2>/dev/null || true
  fi
  as_root rm -rf "$scratch" || true
}
trap tidy EXIT

if DOCKER_HOST=$(docker context inspect --format '{{.Endpoints.docker.Host}}') && as_root docker -H "$DOCKER_HOST" version >/dev/null 2>&1; then
  export DOCKER_HOST
else
  echo "No Docker daemon answers; starting a private one" >&2
  export DOCKER_HOST=unix://$scratch/docker.sock
  as_root dockerd --data-root "$scratch/data" --exec-root "$scratch/exec" --pidfile "$scratch/docker.pid" -H "$DOCKER_HOST" \
    --bridge none --iptables=false --ip-forward=false --ip-masq=false >"$scratch/docker.log" 2>&1 &
  for _ in {1..300}; do
    as_root docker -H "$DOCKER_HOST" version >/dev/null 2>&1 && break
    sleep 0.2
  done
  as_root docker -H "$DOCKER_HOST" version >/dev/null || { tail "$scratch/docker.log" >&2 && exit 3; }
fi

as_root env PATH="$PATH" DOCKER_HOST="$DOCKER_HOST" scripts/base-image proof-base
