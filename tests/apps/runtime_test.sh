#!/usr/bin/env bash
# How a program starts and ends: bare, under `sluice run` and under mpirun.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
set -m # each job gets a process group, as at a terminal

expect_status 0 sluice-scenarios shape
expect_in out '1 ranks'
expect_status 0 sluice run -n 3 --slots 2 --driver-slots 0 sluice-scenarios shape
expect_in out '3 ranks, 4 slots'
expect_status 0 taskset -c "$(first_core)" sluice-scenarios shape
expect_in out '1 ranks, 1 slots'
expect_status 0 plain_mpirun -n 2 -x SLUICE_SLOTS=3 sluice-scenarios shape
expect_in out '2 ranks, 6 slots'
if (($(nproc) > 1)); then
  expect_status 0 plain_mpirun -n 1 --bind-to hwthread sluice-scenarios shape
  expect_in out '1 slots'
  expect_in err 'stay idle'
fi

expect_status 2 env SLUICE_MEMORY=lots sluice run -n 2 sluice-scenarios shape
expect_equal 1 "$(grep -c "SLUICE_MEMORY: expected a size" err)"
expect_status 2 sluice run --driver-slots 0 sluice-scenarios shape
expect_in err 'no rank has a task slot'

for ranks in 1 3; do
  run=(sluice run -n "$ranks" --slots 2 sluice-scenarios)
  expect_status 1 "${run[@]}" driver-throws
  expect_equal "sluice: error: the driver's own error" "$(cat err)"
  expect_status 7 "${run[@]}" driver-exits 7
  expect_status 0 "${run[@]}" driver-exits 0
  expect_status 1 "${run[@]}" task-throws
  expect_in err "the task's own error"
  expect_in err 'partition 0'
done

expect_status 0 sluice run -n 3 --slots 1 sluice-scenarios idle
(($(cat out) < 25)) || fail "an idle rank used $(cat out)% of a core"

# stop RANKS SIGNAL EXPECTED_STATUS
stop() {
  local launcher status=0
  rm -f rank.*
  sluice run -n "$1" --slots 1 sluice-scenarios stuck </dev/null 2>err &
  launcher=$!
  eventually ranks_started "$1"
  kill "-$2" -- "-$launcher"
  wait "$launcher" || status=$?
  expect_equal "$3" "$status"
  ranks_ended || fail 'a rank outlived the launcher'
  expect_equal '' "$(find . -name '*output*')"
}

trap : INT # or a job that dies of it would end this script
for ranks in 1 3; do
  stop "$ranks" INT 130
  stop "$ranks" TERM 75
  stop "$ranks" USR1 75
done
