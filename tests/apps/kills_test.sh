#!/usr/bin/env bash
# Usage: kills_test.sh [RUNS]
# A whole job is killed at a random moment, twice, and resumed on other numbers of ranks. Its answer stays the same.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
runs=${1:-6} interrupted=0
RANDOM=3
seq 400000 >numbers
job=(--slots 1 sluice-scenarios everything numbers)
answer() { cat out totals/part-* values | cksum; }

descendants() {
  local child
  echo "$1"
  # shellcheck disable=SC2013  # the file is a list of words
  for child in $(cat /proc/"$1"/task/*/children 2>/dev/null); do descendants "$child"; done
}

expect_status 0 sluice run "${job[@]}"
expected=$(answer)
export SLUICE_CHECKPOINT_DIR=checkpoints
rm -r totals values
began=${EPOCHREALTIME/[.,]/}
expect_status 0 sluice run -n 2 "${job[@]}"
microseconds=$((${EPOCHREALTIME/[.,]/} - began))
expect_equal "$expected" "$(answer)"

for ((run = 0; run < runs; ++run)); do
  rm -r totals values checkpoints
  export SLUICE_LONG_STAGE=$((run % 3 == 0 ? 30 : 0))
  for attempt in 0 1; do
    sluice run -n $((1 + (run + attempt) % 4)) "${job[@]}" >out 2>err </dev/null &
    launcher=$!
    sleep "$((microseconds * RANDOM / 32768 / (1 + attempt)))e-6"
    mapfile -t processes < <(descendants "$launcher")
    kill -KILL "${processes[@]}" 2>/dev/null || true
    wait "$launcher" 2>/dev/null || ((++interrupted))
  done
  expect_status 0 sluice run -n $((1 + (run + 2) % 4)) "${job[@]}"
  expect_equal "$expected" "$(answer)"
  expect_equal '' "$(find . -name '.*.sluice-*')"
done
echo "$runs runs gave the same answer after $interrupted kills"
