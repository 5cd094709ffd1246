set -e
count=0
for host in web-1 web-2 web-3; do
  curl -fsS -d "$host v2" "$SERVICES/hosts"
  count=$((count + 1))
  # If the command fails later, this makes the effect partial instead of unknown.
  echo "$count/3 hosts" >"$RELICT_PROGRESS_FILE"
done
