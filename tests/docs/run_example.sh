#!/usr/bin/env bash
# Usage: run_example.sh PROGRAM [EXPECTED_OUTPUT]
# An example from the documentation succeeds on two ranks in an empty folder, and prints what the page says.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"

mkdir empty
expect_status 0 env --chdir empty sluice run -n 2 "$1"
if (($# > 1)); then diff "$2" out || fail "the page shows other output"; fi
