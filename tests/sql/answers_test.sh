#!/usr/bin/env bash
# `sluice sql` gives Spark's answers: those recorded in cases/, and with the public data, those of Spark's own tests, of
# TPC-H and of other people's files.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
check() { "$checkout/tests/oracle/python" "$checkout/tests/sql/$1" "${@:2}"; }

check sql_cases.py "$checkout/tests/sql/cases" --verbose --at-least 100
check sql_cases.py "$checkout/tests/sql/cases/column_names.jsonl" --names --verbose --at-least 100
[[ -d $SLUICE_SHARED_DATA/sql ]] || skip 'the public data is missing'
for ranks in 1 3; do
  command=(--command "sluice sql -n $ranks")
  check sql_cases.py "$SLUICE_SHARED_DATA/sql" "${command[@]}" --at-least 98.6
  check sql_cases.py "$SLUICE_SHARED_DATA"/tpch/*.jsonl --tables "$SLUICE_SHARED_DATA/tpch/sf0.01" "${command[@]}" \
    --verbose --at-least 100
done
check file_cases.py "$SLUICE_SHARED_DATA"/{parquet,csv,json,hdf5}
