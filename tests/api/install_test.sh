#!/usr/bin/env bash
# Usage: install_test.sh CMAKE BUILD_FOLDER [CONFIGURE_OPTION...]
# The programs in this folder build against an unpacked archive of Sluice, and print what they should on any number of ranks.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
# shellcheck source=tests/api/programs.sh
source "$checkout/tests/api/programs.sh"
cmake=$1 build=$2
shift 2
unset LD_LIBRARY_PATH CMAKE_PREFIX_PATH CMAKE_BUILD_TYPE CXXFLAGS

expect_status 0 "${cmake%/*}/cpack" --config "$build/CPackConfig.cmake" -B "$scratch/packed"
mkdir installed
tar -xf packed/sluice-*.tar.gz -C installed --strip-components 1
rm -r packed
cp -r "$checkout/tests/api" user
# Relative paths let ccache find the objects of the last run.
export CCACHE_BASEDIR=$scratch
expect_status 0 "$cmake" -S user -B user/build -DCMAKE_PREFIX_PATH="$scratch/installed" "$@"
expect_in out 'compiled with -O2'
[[ ! -x installed/bin/sluice-sql ]] || programs+=(revenue)
expect_status 0 "$cmake" --build user/build --parallel 2 --target "${programs[@]}"

expect_programs_right installed/bin/sluice 1 2 3 5

echo 'ash elm ash' >trees
expect_status 0 installed/bin/sluice run -n 2 installed/bin/sluice-wordcount trees
expect_equal $'ash\t2\nelm\t1' "$(<out)"

if [[ -f /usr/share/modules/init/bash ]]; then
  # shellcheck disable=SC2016 # the inner shell expands these
  expect_status 0 bash -c 'source /usr/share/modules/init/bash && module use "$0" && module load sluice &&
    type -P sluice && echo "$CMAKE_PREFIX_PATH"' "$scratch/installed/share/modulefiles"
  expect_equal "$scratch/installed/bin/sluice"$'\n'"$scratch/installed" "$(<out)"
else
  echo 'the module file is not tested: environment-modules is missing'
fi

if "$cmake" --build user/build --target captures_reference >log 2>&1; then fail 'captures_reference.cpp compiled'; fi
grep 'error:' log >errors || fail "no error line in: $(<log)"
(($(wc -l <errors) == 1)) || fail "more than one error: $(<log)"
expect_in errors Accumulator
