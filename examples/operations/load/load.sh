# Loads orders.csv from the given row on, 200 rows to a transaction.
set -e
for first in $(seq "$1" 200 1000); do
  sed -n "$((first + 1)),$((first + 200))p" orders.csv | curl -fsS --data-binary @- "$SERVICES/rows"
done
