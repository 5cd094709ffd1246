#!/bin/sh
# Runs a command beside a throwaway PostgreSQL on loopback, whose URL it finds in RELICT_TEST_POSTGRES.
#   scripts/with-postgres.sh npm test
exec node "$(dirname "$0")/with-postgres.mjs" "${@:?Name the command to run.}"
