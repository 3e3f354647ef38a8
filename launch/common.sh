# shellcheck shell=bash
# What the scripts in launch/, tests/ and .ci/ share. Sourcing it sets $checkout.

checkout=$(CDPATH='' cd -P -- "$(dirname -- "$(readlink -f -- "${BASH_SOURCE[0]}")")/.." && pwd)

say() { printf 'sluice: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 1
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

# Sets $cache, the folder for what outlives a checkout.
find_cache() {
  cache=${SLUICE_CACHE_DIR:-${XDG_CACHE_HOME:-${HOME:?set HOME or SLUICE_CACHE_DIR}/.cache}/sluice}
  [[ $cache == /* ]] || cache=$PWD/$cache
  # conda-forge's compilers cannot be installed under a path with a space in it.
  if [[ $cache == *[[:space:]]* ]]; then
    cache=/var/tmp/sluice-$UID
    [[ -d $cache ]] || mkdir -m 700 "$cache"
    [[ -O $cache && ! -L $cache ]] || die "$cache is not yours; set SLUICE_CACHE_DIR to a path without spaces"
  fi
}

find_conda() { type -P micromamba || type -P mamba || type -P conda; }

# locate_environment FILE sets $prefix to where the conda environment that FILE describes is kept.
locate_environment() {
  local digest
  find_cache
  digest=$(sha256sum <"$1")
  prefix=$cache/env-${digest:0:12}
}

# find_environment FILE sets $prefix to the conda environment that FILE describes, and creates it if need be.
# Returns 1 if that takes micromamba, mamba or conda and none is on PATH.
find_environment() {
  local file=$1 conda
  locate_environment "$file"
  [[ ! -e $prefix/.complete ]] || return 0
  conda=$(find_conda) || return 1
  mkdir -p "$cache" || die "cannot create $cache; set SLUICE_CACHE_DIR to a folder that you can write"
  # An environment cannot be moved into place, so a lock keeps others out, and a mark tells it from an interrupted one.
  (
    flock -n 9 || { say "waiting for another set-up of $prefix" && flock 9; } || exit
    [[ ! -e $prefix/.complete ]] || exit 0
    say "installing the packages of $file into $prefix"
    rm -rf "$prefix"
    if [[ ${conda##*/} == micromamba ]]; then
      "$conda" create --yes --quiet --override-channels --channel conda-forge --prefix "$prefix" --file "$file"
    else
      CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$conda" env create --quiet --prefix "$prefix" --file "$file"
    fi && touch "$prefix/.complete"
  ) 9>"$prefix.lock" </dev/null >&2 || die "${conda##*/} could not create the environment of $file"
}

# Prints the Debian or Ubuntu packages that Sluice and its tests need, and any others named, that are not installed.
# shellcheck disable=SC2120  # .ci/run names some
missing_debian_packages() {
  local boost='' package
  if grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then boost=1.81; fi # its default Boost is too old
  for package in ninja-build ccache libopenmpi-dev openmpi-bin libhdf5-openmpi-dev "libboost$boost-dev" \
    "libboost-context$boost-dev" "libboost-serialization$boost-dev" libeigen3-dev libfmt-dev libcli11-dev libxxhash-dev zlib1g-dev \
    libdeflate-dev libpng-dev libzstd-dev zstd nlohmann-json3-dev catch2 "$@"; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || echo "$package"
  done
}

# Says how to get the system's packages that are missing, if any is.
suggest_packages() {
  local missing sudo='sudo '
  if ! type -P dpkg-query >/dev/null; then
    say "Sluice needs GCC 16, CMake 4.4, Open MPI, HDF5, Boost 1.81, Eigen, fmt, CLI11, nlohmann-json, xxHash, libdeflate, libpng, zlib and zstd, and its tests" \
      "Catch2. Install or load them, or put micromamba, mamba or conda on PATH."
    return
  fi
  mapfile -t missing < <(missing_debian_packages)
  ((${#missing[@]} > 0)) || return 0
  ((UID != 0)) || sudo=''
  say "some packages are missing. Put micromamba, mamba or conda on PATH, or GCC 16 and CMake 4.4 and install these:"
  echo "${sudo}apt-get update && ${sudo}apt-get install -y ${missing[*]}" >&2
}

# Points the build at the pyspark package, and puts its Python last on PATH. It is large, so it is installed only if
# $wants_pyspark is set.
enter_pyspark() {
  local file=$checkout/lib/sluice/connect/environment.yml prefix packages
  locate_environment "$file"
  [[ -e $prefix/.complete || -n ${wants_pyspark:-} ]] && find_environment "$file" || return 0
  packages=("$prefix"/lib/python3.??/site-packages/pyspark)
  export PATH=$PATH:$prefix/bin SLUICE_PYSPARK=${SLUICE_PYSPARK:-${packages[0]}}
}

# Puts the dependencies and the built programs on PATH. Sets $prefix to the conda environment, or to "" for the system's
# packages. conda's activation is left out: it is slow, and its compiler flags are meant for building conda's packages.
enter_environment() {
  if [[ ${SLUICE_SYSTEM_PACKAGES:-0} == 0 ]] && find_environment "$checkout/environment.yml"; then
    export PATH=$prefix/bin:$PATH CC=$prefix/bin/gcc CXX=$prefix/bin/g++ CONDA_PREFIX=$prefix
    export CMAKE_PREFIX_PATH=$prefix${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
    enter_pyspark
  else
    prefix=''
  fi
  export PATH=$checkout/build/release/bin:$PATH
}

# Prints how many compilers may run at once: one a core, as far as there are 2 GiB for each.
parallel_jobs() {
  local cores bytes limit group file
  cores=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)
  bytes=$(($(awk '$1 == "MemAvailable:" { print $2 }' /proc/meminfo) * 1024))
  group=$(sed -n 's/^0:://p' /proc/self/cgroup)
  local limits=(/sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes)
  while [[ $group == /?* ]]; do
    limits+=("/sys/fs/cgroup$group/memory.max")
    group=${group%/*}
  done
  for file in "${limits[@]}"; do
    if [[ -r $file ]] && read -r limit <"$file" && [[ $limit != max ]] && ((limit < bytes)); then bytes=$limit; fi
  done
  local fit=$((bytes >> 31))
  echo $((fit < 1 ? 1 : fit < cores ? fit : cores))
}

# configure_preset PRESET enters the environment and the checkout, and configures build/PRESET.
configure_preset() {
  local preset=$1 options=() toolchain
  [[ $preset != system* ]] || export SLUICE_SYSTEM_PACKAGES=1
  enter_environment
  cd "$checkout" || exit
  # CMake's cache remembers the compiler and libraries that it found first.
  toolchain="${prefix:-system} ${CXX:-}"
  if ! type -P ninja >/dev/null; then
    options+=(-G 'Unix Makefiles')
    toolchain+=' make'
  fi
  [[ $(cat "build/$preset/toolchain.txt" 2>/dev/null) == "$toolchain" ]] || options+=(--fresh)
  cmake --preset "$preset" --log-level NOTICE "${options[@]}" >/dev/null || fail_build "could not configure build/$preset"
  echo "$toolchain" >"build/$preset/toolchain.txt"
}

# build_targets PRESET TARGET...
build_targets() {
  local preset=$1
  shift
  configure_preset "$preset"
  cmake --build --preset "$preset" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(parallel_jobs)}" --target "$@" >&2 ||
    fail_build "could not build $*"
}

fail_build() {
  say "$@"
  [[ -n $prefix ]] || suggest_packages
  exit 1
}

# read_preset ARGS... sets $preset from a leading "--preset NAME", and $arguments to the rest. It answers --help.
# shellcheck disable=SC2034  # the caller reads $arguments
read_preset() {
  preset=release
  case ${1:-} in
    -h | --help) usage && exit ;;
    --preset)
      preset=${2:?--preset takes release, sanitizers or system}
      shift 2
      ;;
  esac
  arguments=("$@")
}
