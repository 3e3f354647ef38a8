#!/usr/bin/env bash
# Gangs that call MPI, fail, and are stopped and resumed; and Sluice inside an MPI application.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
total=$((499500 * 4950))
run() { timeout 60 sluice run --slots 2 "$@"; }

expect_status 0 run sluice-scenarios rounds mpi
expect_equal "$total 0 1" "$(cat out)"
expect_status 0 run -n 3 --driver-slots 0 sluice-scenarios rounds mpi
expect_equal "$total 0 2" "$(cat out)"

MISHAP=throw expect_status 0 run -n 3 --recovery off sluice-scenarios rounds ranks
expect_equal "$total 20 3" "$(cat out)"
MISHAP=throw expect_failure run -n 3 --recovery off sluice-scenarios rounds mpi
expect_in err 'member 2 of a gang failed: bad luck'

if [[ -n ${SLUICE_MPI_HAS_ULFM:-} ]]; then
  MISHAP=throw expect_status 0 run -n 3 sluice-scenarios rounds mpi
  expect_equal "$total 20 3" "$(cat out)"
  for way in slots ranks mpi; do
    MISHAP='kill' expect_status 0 run -n 4 sluice-scenarios rounds "$way"
    expect_in out "$total 20 "
  done
fi

export SLUICE_CHECKPOINT_DIR=checkpoints
for way in slots mpi; do
  MISHAP=stop expect_status 75 run -n 2 sluice-scenarios rounds "$way"
  expect_status 0 run -n 3 sluice-scenarios rounds "$way"
  read -r sum first _ <out
  ((sum == total && first > 25)) || fail "it did not resume from where it was stopped: $(cat out)"
done
MISHAP=stop expect_status 75 run sluice-scenarios rounds slots
for state in checkpoints/*/progress/gangs/*[0-9]; do truncate -s -1 "$state"; done
expect_status 0 run -n 2 sluice-scenarios rounds slots
expect_in err 'is damaged'
expect_equal "$total 20 4" "$(cat out)"
unset SLUICE_CHECKPOINT_DIR

expect_status 3 run -n 4 --recovery off sluice-simulation
expect_equal $'600 cells, sum 1469700, last 3299, 7 remainders, 3 arrays\n600 cells, sum 1470900, last 3301, 7 remainders, 3 arrays' "$(cat out)"

if [[ -z ${SLUICE_SANITIZED:-} ]]; then
  expect_status 0 sluice run -n 2 --slots 1 sluice-scenarios driver-loop
  cat out
  awk 'NR == 1 { first = $2 } END { exit $2 > first + 2 }' out || fail 'memory grows with the rounds'
fi
