#!/usr/bin/env bash
# Usage: fetch_test.sh CMAKE [CONFIGURE_OPTION...]
# The programs in this folder build in a project that fetches Sluice from a git URL. Where Debian's MPICH is installed,
# they are built with that, so one more build of the library tests both.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
# shellcheck source=tests/api/programs.sh
source "$checkout/tests/api/programs.sh"
cmake=$1
shift
type -P git >/dev/null || skip 'there is no git'
unset LD_LIBRARY_PATH CMAKE_PREFIX_PATH CMAKE_BUILD_TYPE CXXFLAGS

mpich=()
if [[ -x /usr/bin/mpicxx.mpich && -x /usr/bin/h5pcc.mpich ]]; then
  mpich=(-DMPI_EXECUTABLE_SUFFIX=.mpich -DHDF5_C_COMPILER_EXECUTABLE=/usr/bin/h5pcc.mpich)
  export UCX_TLS=self,sm
else
  echo 'MPICH is not tested: libmpich-dev or libhdf5-mpich-dev is missing'
fi

mkdir origin
cp -r "$checkout"/{CMakeLists.txt,apps,lib} origin
git -C origin init --quiet --initial-branch main
git -C origin add .
git -C origin -c user.name=test -c user.email=test@localhost commit --quiet --message 'The working tree'

cp -r "$checkout/tests/api" user
export CCACHE_BASEDIR=$scratch
# Unoptimised code compiles in half the time.
expect_status 0 "$cmake" -S user -B user/build -DSLUICE_URL="file://$scratch/origin" -DCMAKE_CXX_FLAGS=-O0 \
  -DSLUICE_UNITY=ON "${mpich[@]}" "$@"
expect_status 0 "$cmake" --build user/build --parallel 2 --target "${programs[@]}" sluice
if ((${#mpich[@]} > 0)); then
  ldd user/build/training >libraries
  expect_in libraries libmpich
fi
expect_programs_right user/build/_deps/sluice-build/bin/sluice 1 3
