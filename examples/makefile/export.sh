#!/bin/sh
# usage: export.sh REGION MONTH FILE
set -eu
{
  echo order,region,month
  seq 1 100 | awk -v region="$1" -v month="$2" '{ print $1 "," region "," month }'
} > "$3"
