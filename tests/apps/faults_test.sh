#!/usr/bin/env bash
# Tasks and drivers that end their processes, and tasks that straggle.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
ulimit -c 0
run() { timeout 60 sluice run --slots 1 "$@"; }

expect_status 0 run -n 4 --speculation on sluice-scenarios straggler
expect_equal 40 "$(cat out)"
expect_equal "$(seq 0 19)" "$(sort -n rows/part-*)"

for way in kill exit crash; do
  expect_failure run -n 3 --recovery off sluice-scenarios deadly-task "$way"
  [[ $way == kill ]] || expect_in err 'partition 2 of stage 0'
  expect_failure run sluice-scenarios deadly-task "$way"
done
expect_failure run sluice-scenarios deadly-task thread
expect_failure run -n 3 --recovery off sluice-scenarios deadly-driver

# The other ranks are already in MPI_Init when one ends.
for ending in 'kill -KILL $$' 'exit 3' 'exit 0'; do
  expect_failure run -n 3 bash -c "if ((PMIX_RANK == 1)); then sleep 0.3; $ending; fi; exec sluice-scenarios shape"
done
expect_status 139 run -n 2 bash -c 'kill -SEGV $$'

if [[ -z ${SLUICE_MPI_HAS_ULFM:-} ]]; then
  expect_status 2 run -n 2 --recovery on sluice-scenarios shape
  expect_in err ULFM
  exit
fi

expect_failure run -n 3 sluice-scenarios deadly-driver
expect_in err "the driver's process has died"
for way in kill exit _exit crash; do
  expect_status 0 run -n 5 sluice-scenarios deadly-task "$way"
  expect_in out 'partition 4'
  expect_in out 'its process died each time'
  expect_in out '4950 on 2 slots'
done
expect_status 0 run -n 2 sluice-scenarios deadly-task kill
expect_in out 'no executor is left'

expect_status 0 run -n 4 sluice-scenarios lost-blocks
expect_equal 'sluice: lost rank 2; the others carry on, and compute again what was lost' "$(cat err)"
