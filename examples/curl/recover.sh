#!/bin/sh
# Asks Relict what a crashed pipeline left behind, with nothing but curl and a shell.
#
#   relict serve &
#   sh recover.sh
set -eu
api="${RELICT_URL:-http://127.0.0.1:7420}/v1"
run="curl-$(date +%s)-$$"

# The token goes through standard input, so that it never shows in the process list.
call() {
  printf '%s' "${RELICT_TOKEN:+Authorization: Bearer $RELICT_TOKEN}" |
    curl --silent --show-error --fail-with-body --header @- "$@"
}
post() { call --header 'Content-Type: application/json' --data "$2" "$api$1"; }
# Lists a file with its digest and what was measured of it.
entry() {
  printf '{"path": "%s", "size": %d, "sha256": "%s", "measured": {"rows": %d}}' \
    "$1" "$(wc -c <"$1")" "$( (sha256sum "$1" 2>/dev/null || shasum -a 256 "$1") | cut -c1-64)" "$(($(wc -l <"$1") - 1))"
}

# What the crash left: one whole export, one that was cut short, and one that never began.
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
{ echo id; seq 100; } >north.csv
{ echo id; seq 60; } >south.csv

# 1. Pin what the pipeline should make.
post /runs '{
  "id": "'"$run"'",
  "manifest": {
    "pipeline": "'"$run"'",
    "destinations": {"site": "s3://reports/daily"},
    "stages": [{"name": "export", "outputs": [
      {"path": "north.csv", "checks": [{"property": "rows", "expected": 100}], "deliver": [{"destination": "site"}]},
      {"path": "south.csv", "checks": [{"property": "rows", "expected": 100}]},
      {"path": "west.csv", "checks": [{"property": "rows", "expected": 100}]}
    ]}]
  }
}' >run.json || { cat run.json >&2; exit 1; }

# 2. Say what is there. The destination is empty.
snapshot=$(post "/runs/$run/snapshots" "{\"files\": [$(entry north.csv), $(entry south.csv)], \"destinations\": {\"site\": []}}" |
  grep -o '"id":"[^"]*"' | head -n 1 | cut -d '"' -f 4)

# 3. Read the plan: keep and upload north.csv, and produce the other two.
call "$api/runs/$run/snapshots/$snapshot/plan"
echo

# 4. Rebuild the receipt that the crash lost.
post "/runs/$run/reconciliations" "{\"snapshot\": \"$snapshot\"}"
echo
