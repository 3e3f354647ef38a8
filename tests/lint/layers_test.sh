#!/usr/bin/env bash
# The layering check passes what the design allows, and names what it does not.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"

# check_with STATUS FILE INCLUDED checks a sound tree with one more include in it.
check_with() {
  rm -rf tree
  mkdir -p tree/{base,comm,storage,rdd} "tree/${2%/*}"
  printf '#include <mpi.h>\n#include "sluice/storage/a.hpp"\n' >tree/comm/a.cpp
  echo "#include $3" >"tree/$2"
  expect_status "$1" "$checkout/tests/lint/layers" tree
}

check_with 0 rdd/b.hpp '"sluice/base/a.hpp"'
check_with 1 base/b.hpp '"sluice/rdd/a.hpp"'
expect_in err 'base/b.hpp:1: rdd is above base'
check_with 1 rdd/b.hpp '<sluice/sluice.hpp>'
expect_in err 'sluice.hpp is above rdd'
check_with 1 storage/b.hpp '"sluice/comm/a.hpp"'
expect_in err 'include each other'
check_with 1 rdd/b.cpp '<mpi.h>'
expect_in err 'only comm/'
check_with 1 base/b.hpp '"../rdd/a.hpp"'
expect_in err 'name the header'
check_with 1 extra/b.hpp '<vector>'
expect_in err 'extra/ has no row'
