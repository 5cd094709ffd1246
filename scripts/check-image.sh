#!/usr/bin/env bash
# Builds the Dockerfile and tries the image, with neither a Docker engine nor a pulled base.
# Run as root on Debian, with buildah, curl, g++, make and python3 installed. It leaves nothing behind.
set -euo pipefail

if [ $# != 1 ] || [ ! -x "$1/bin/node" ] || [ ! -d "$1/include/node" ]; then
  echo "usage: $0 FOLDER, a Node installation with bin/node, include/node and npm" >&2
  exit 2
fi
node_home=$(realpath "$1")
cd "$(dirname "$0")/.."

work=$(mktemp -d)
server=
trap '[ -z "$server" ] || stop || true; rm -rf "$work"' EXIT
buildah=(buildah --root "$work/storage" --runroot "$work/state" --storage-driver vfs)

fail() { echo "FAILED: $1" >&2; exit 1; }
check() { if "${@:2}" >/dev/null; then echo "ok: $1"; else fail "$1"; fi; }
exits() { local code=0; "${@:2}" 2>/dev/null || code=$?; [ "$code" = "$1" ]; }

# This machine's files of a shell, a compiler and what they depend on, with Node in /usr/local as in Node's own images.
make_base() {
  local root="$work/base" container
  mkdir -p "$root"/usr/{bin,sbin,lib,lib64,local/lib} "$root"/{etc,root} && mkdir -m 1777 "$root/tmp"
  ln -s usr/{bin,sbin,lib,lib64} "$root"
  apt-cache depends --recurse --important --installed bash dash coreutils grep sed g++ make python3 |
    grep '^[a-z]' | { xargs dpkg-query --listfiles 2>/dev/null || true; } | grep -E '^/(usr|s?bin|lib(64)?)/' |
    grep -vE '^/usr/share/(doc|info|locale|man)/' | sort -u |
    tar --create --no-recursion --ignore-failed-read --files-from - 2>/dev/null |
    tar --extract --keep-directory-symlink --directory "$root"
  ln -s gcc "$root/usr/bin/cc"
  cp --parents /etc/ssl/certs/ca-certificates.crt "$root"
  echo 'root:x:0:0::/root:/bin/sh' >"$root/etc/passwd"
  (cd "$node_home" && cp -a --parents bin/{node,npm} include/node lib/node_modules/npm "$root/usr/local")
  ldd "$node_home/bin/node" | { grep -o "$node_home/[^ ]*" || true; } | xargs -r cp -t "$root/usr/local/lib"

  container=$("${buildah[@]}" from scratch)
  "${buildah[@]}" add --quiet "$container" "$root" /
  "${buildah[@]}" config --env PATH=/usr/local/bin:/usr/bin --env NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt \
    --env npm_config_nodedir=/usr/local --env npm_config_build_from_source=true "$container"
  "${buildah[@]}" commit --quiet --rm --format docker "$container" localhost/base
}

# The image's own user, volume and variables apply. A chroot shares the machine's network, so the server takes loopback.
inside() { "${buildah[@]}" run --isolation chroot --env "RELICT_PORT=$port" "$container" "$@"; }
ask() { curl --silent --show-error --fail --header "Authorization: Bearer $token" "${@:2}" "http://127.0.0.1:$port$1"; }
holds() { [[ $(ask "$1") == *"$2"* ]]; }

start() {
  inside sh -c 'echo $$ >/data/pid && exec relict serve --host 127.0.0.1' &
  server=$!
  ask /healthz --retry 30 --retry-delay 1 --retry-connrefused >/dev/null 2>&1 || fail 'the server starts'
}
stop() { local job=$server; server=; kill "$(inside cat /data/pid)" && wait "$job"; }

make_base
"${buildah[@]}" bud --isolation chroot --format docker --pull-never --build-arg BASE_IMAGE=localhost/base --tag localhost/relict .

port=$("$node_home/bin/node" -e "const s = net.createServer().listen(0, '127.0.0.1', () => { console.log('%s', s.address().port); s.close(); })")
container=$("${buildah[@]}" from --pull-never localhost/relict)
health=$("${buildah[@]}" inspect --format '{{index .Docker.Config.Healthcheck.Test 3}}' "$container")

check "it runs Node $(inside node --version) as user 10001" [ "$(inside id -u)" = 10001 ]
check 'it cannot write to /app' exits 1 inside touch /app/file
check 'it does not start without a token' exits 2 inside relict serve
check 'its health check fails while nothing listens' exits 1 inside node -e "$health"
token=$(inside relict token create ops --role operator)

start
check 'its health check passes' inside node -e "$health"
check 'it serves the console' holds "/$(ask / | grep -o 'console-[^"]*\.js')" 'Needs a decision'
check 'it serves the API reference' holds /openapi.json '"openapi"'
check 'it takes a write' ask /v1/runs --json '{"id": "kept", "manifest": {"pipeline": "check", "stages": [{"name": "one"}]}}'
check 'it exits 0 on SIGTERM' stop

start
check 'the write survives a restart' holds /v1/runs/kept '"pipeline":"check"'
