#!/usr/bin/env bash
# sluice-sort agrees with coreutils' stable sort, and never damages what is there.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
export LC_ALL=C

# Lines of 100 bytes are records. A third of them share one key.
awk 'BEGIN { srand(7); for (i = 0; i < 40000; i++) printf "%010d%089d\n", i % 3 ? int(rand() * 1e9) : 5e8, 40000 - i }' >input
sort --stable -k1.1,1.10 input >expected
for ranks in 1 3; do
  expect_status 0 sluice run -n "$ranks" sluice-sort input "sorted-$ranks"
  cmp expected "sorted-$ranks"
done

expect_status 1 sluice-sort expected input
expect_in err 'already exists'
expect_status 0 sluice run -n 2 sluice-sort input input --replace
cmp expected input

touch empty
expect_status 0 sluice run -n 2 sluice-sort empty sorted-empty
cmp empty sorted-empty
head -c 250 input >ragged
expect_status 1 sluice run -n 2 sluice-sort ragged sorted-ragged
expect_in err ragged
expect_equal '' "$(find . -name '*sorted-ragged*')"
