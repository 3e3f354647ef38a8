#!/usr/bin/env bash
# Sluice reads what h5py reads, and h5py reads what Sluice writes; and sluice-particles agrees with numpy.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
"$checkout/tests/oracle/python" --version
oracle() { "$checkout/tests/oracle/python" "$checkout/tests/oracle/hdf5_oracle.py" "$@"; }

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
expect_status 0 "${sum[@]}" virtual.h5 within
expect_in out '85 '
expect_one_line 'part.1.h5 has fewer values' "${sum[@]}" virtual.h5 beyond
for narrowed in i8-as-i4 f8-as-f4 i8-as-f8 i2-as-u4; do
  expect_one_line 'which cannot hold every' "${sum[@]}" virtual.h5 "$narrowed"
done
for widened in u2-as-i4 i4-as-f8; do expect_status 0 "${sum[@]}" virtual.h5 "$widened"; done
expect_one_line "it is a link to '/gone'" "${sum[@]}" virtual.h5 soft
expect_one_line "it is a link to '/values' in 'gone.h5'" "${sum[@]}" virtual.h5 external
expect_status 0 "${sum[@]}" virtual.h5 raw
expect_in out '45 '
truncate -s -1 b.raw
expect_one_line 'b.raw, which is missing or truncated' "${sum[@]}" virtual.h5 raw
truncate -s 1000 part.7.h5
expect_one_line "part.7.h5': truncated" "${sum[@]}" 'part.*.h5' all
rm part.7.h5
expect_one_line 'its part part.7.h5 is missing' "${sum[@]}" virtual.h5 all

if [[ -z ${SLUICE_SANITIZED:-} ]]; then
  budget=64
  within_budget=(sluice run --slots 2 --memory "${budget}M" sluice-scenarios)
  # expect_sum TOTAL FILE DATASET, with the whole process, code and all, inside the budget.
  expect_sum() {
    expect_status 0 "${within_budget[@]}" hdf5-sum "${@:2}"
    read -r total _ peak <out
    ((total == $1 && peak < budget)) || fail "the sum is $total, in $peak MB"
  }
  for gzip in 0 1; do
    expect_status 0 "${within_budget[@]}" hdf5-fill "large$gzip.h5" $((10 * budget)) "$gzip"
    expect_sum $((10 * budget * 128 * 1023 * 512)) "large$gzip.h5" values
  done
  oracle make_large_chunks chunks.h5
  expect_sum $((10 << 20)) chunks.h5 plain
  expect_one_line 'has chunks of 80 MiB' "${within_budget[@]}" hdf5-sum chunks.h5 gzip
fi

expect_status 0 sluice-particles --make-sample 20000 --files 11 snapshot.hdf5
check_particles 1 snapshot.4.hdf5 snapshot.*.hdf5
expect_in out '20000 particles in 11 file(s), total mass 18500'
check_particles 3 'snapshot.*.hdf5' snapshot.*.hdf5
expect_one_line 'is a part of the snapshot' sluice-particles snapshot.0.hdf5 --output ./snapshot.2.hdf5 --replace
expect_one_line 'or the other output' sluice-particles snapshot.0.hdf5 --output both --image both --replace
expect_one_line 'standard output' bash -c 'sluice-particles snapshot.0.hdf5 >/dev/full'
oracle set_header snapshot.3.hdf5 NumPart_ThisFile 0 0 0 0 0 0
expect_one_line 'snapshot.3.hdf5: its header gives /PartType1 0 particles' sluice-particles snapshot.0.hdf5
rm snapshot.10.hdf5
expect_one_line 'snapshot.10.hdf5 is missing' sluice-particles snapshot.0.hdf5
expect_one_line 'has 11 file(s)' sluice-particles 'snapshot.*.hdf5'

oracle make_swift_snapshot
expect_status 0 sluice run -n 3 sluice-particles swift.1.hdf5 --grid 2
expect_equal '15 particles in 2 file(s), total mass 200103,x y z mass density,1 0 0 200000 25000,0 0 0 100 12.5,1 1 1 3 0.375' \
  "$(tr '\t' ' ' <out | paste -sd,)"
for part in swift.?.hdf5; do oracle set_header "$part" NumPart_Total 3 11 0 0 0 2 0; done
expect_one_line 'NumPart_ThisFile add up to' sluice-particles swift.0.hdf5
oracle set_header swift.1.hdf5 Time 1
expect_one_line 'or Time differs' sluice-particles swift.0.hdf5

need_shared_data
copy_all "$data"/hdf5/*.{h5,hdf5,h5ad}
expect_status 0 sluice run -n 2 sluice-particles "$data/hdf5/swift_glassCube_16.hdf5" --grid 5 --output grid.h5 --image mass.png --replace
oracle check_grid grid.h5 mass.png "$data/hdf5/swift_glassCube_16.hdf5"
