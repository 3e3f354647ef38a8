#!/usr/bin/env bash
# Sluice reads what h5py reads, and h5py reads what Sluice writes; and sluice-particles agrees with numpy.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
# shellcheck source=launch/common.sh
source "$checkout/launch/common.sh"
find_environment "$checkout/tests/oracle/environment.yml" ||
  skip 'h5py needs micromamba, mamba or conda on PATH'
oracle() { "$prefix/bin/python" "$checkout/tests/oracle/hdf5_oracle.py" "$@"; }

# expect_one_line TEXT COMMAND...
expect_one_line() {
  expect_status 1 "${@:2}"
  expect_in err "$1"
  expect_equal 1 "$(wc -l <err)"
}

copy_all() {
  oracle list_datasets "$@" >list
  for ranks in 1 3; do
    rm -f copies.h5
    expect_status 0 sluice run -n "$ranks" sluice-scenarios hdf5-copy list copies.h5
    oracle compare_copies list copies.h5
  done
}

# check_particles RANKS SNAPSHOT PART...
check_particles() {
  expect_status 0 sluice run -n "$1" sluice-particles "$2" --grid 24 --top 1 --output grid.h5 --image mass.png --replace
  expect_equal "$(oracle check_grid grid.h5 mass.png "${@:3}")" "$(tail -n 1 out | cut -f 1-3)"
}

oracle make_varied varied.h5
copy_all varied.h5
oracle make_special
for ranks in 1 3; do
  expect_status 0 sluice run -n "$ranks" sluice-scenarios hdf5-special
  for way in independent collective; do
    expect_status 0 sluice run -n "$ranks" --recovery off sluice-scenarios hdf5-write written.h5 "$way"
    oracle check_written written.h5
  done
done
cp written.h5 before.h5
expect_one_line 'bad row' sluice run -n 2 sluice-scenarios hdf5-failing-write written.h5
expect_one_line 'cannot write' prlimit --fsize=200000 sluice-scenarios hdf5-write written.h5 independent
cmp before.h5 written.h5
expect_equal '' "$(find . -name '.*.sluice-*')"

sum=(sluice run -n 2 sluice-scenarios hdf5-sum)
expect_status 0 "${sum[@]}" virtual.h5 all
expect_in out '44850 '
expect_one_line 'it holds /chunked, /plain' "${sum[@]}" cube.h5 /plane
expect_one_line 'row 0 holds 18446744073709551615, which float64 cannot represent' "${sum[@]}" varied.h5 huge
expect_one_line 'uneven/id has 1 rows, and uneven/position has 2' "${sum[@]}" part.0.h5 uneven
truncate -s 1000 part.7.h5
expect_one_line "part.7.h5': truncated" "${sum[@]}" 'part.*.h5' all
rm part.7.h5
expect_one_line 'its part part.7.h5 is missing' "${sum[@]}" virtual.h5 all

if [[ -z ${SLUICE_SANITIZED:-} ]]; then
  for gzip in 0 1; do
    expect_status 0 sluice run --slots 2 --memory 32M sluice-scenarios hdf5-fill "large$gzip.h5" 320 "$gzip"
    expect_status 0 sluice run --slots 2 --memory 32M sluice-scenarios hdf5-sum "large$gzip.h5" values
    read -r total _ peak <out
    ((total == 320 * 128 * 1023 * 512 && peak < 64)) || fail "the sum is $total, in $peak MB"
  done
fi

expect_status 0 sluice-particles --make-sample 20000 --files 11 snapshot.hdf5
check_particles 1 snapshot.4.hdf5 snapshot.*.hdf5
expect_in out '20000 particles in 11 file(s), total mass 18500'
check_particles 3 'snapshot.*.hdf5' snapshot.*.hdf5
oracle set_header snapshot.3.hdf5 NumPart_ThisFile 0 5 0 0 0 0
expect_one_line 'NumPart_ThisFile add up to' sluice-particles snapshot.0.hdf5
rm snapshot.10.hdf5
expect_one_line 'snapshot.10.hdf5 is missing' sluice-particles snapshot.0.hdf5
expect_one_line 'has 11 file(s)' sluice-particles 'snapshot.*.hdf5'

need_shared_data
copy_all "$data"/hdf5/*.{h5,hdf5,h5ad}
expect_status 0 sluice run -n 2 sluice-particles "$data/hdf5/swift_glassCube_16.hdf5" --grid 5 --output grid.h5 --image mass.png --replace
oracle check_grid grid.h5 mass.png "$data/hdf5/swift_glassCube_16.hdf5"
