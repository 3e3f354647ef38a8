#!/usr/bin/env bash
# What a second run reuses, and what it says when it cannot.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
export SLUICE_CHECKPOINT_DIR="$scratch/check points" SLUICE_SLOTS=1

# again STATUS RANKS ARGS... leaves the tasks that it computed in the file `computed`.
again() {
  : >computed
  expect_status "$1" sluice run -n "$2" "${program:-sluice-scenarios}" "${@:3}"
}
computed() { grep -c "^${1:-}" computed || true; }
damage() { printf 'oops' | dd of="$1" bs=1 seek=40 conv=notrunc status=none; }

# expect_recomputed REASON [ARGS...]
expect_recomputed() {
  again 0 2 checkpoint numbers "${@:2}"
  expect_in out '500500 1000'
  expect_equal 8 "$(computed)"
  expect_in err "not reusing checkpoint 'the numbers/1'"
  expect_in err "$1"
}

seq 1000 >numbers
SLUICE_CHECKPOINT_DIR='' again 0 2 checkpoint numbers
expect_in out '500500 1000'
expect_in err 'no checkpoint folder is set'
again 0 3 checkpoint numbers
expect_equal $'500500 1000\ncheckpoint \'the numbers/1\': 8 partitions' "$(cat out)"
expect_equal 700 "$(stat -c %a "$SLUICE_CHECKPOINT_DIR"/*)"
SLUICE_PARTITIONS=5 again 0 1 checkpoint numbers
expect_in out '500500 1000'
expect_equal 0 "$(computed)"

home=("$SLUICE_CHECKPOINT_DIR"/*/datasets/*)
frames=("${home[0]}"/data/*) && damage "${frames[0]}"
expect_recomputed 'a checksum is wrong'
frames=("${home[0]}"/data/*) && truncate -s -8 "${frames[0]}"
expect_recomputed 'cut short'
frames=("${home[0]}"/data/*) && rm "${frames[0]}"
expect_recomputed 'is missing'
damage "${home[0]}/manifest"
expect_recomputed 'manifest is damaged'
touch numbers
expect_recomputed 'numbers has another modification time'
expect_recomputed 'arguments have changed' --more
mkdir rebuilt
sed 's/the rows are out of order/THE ROWS ARE OUT OF ORDER/' "$(type -P sluice-scenarios)" >rebuilt/sluice-scenarios
chmod +x rebuilt/sluice-scenarios
program=rebuilt/sluice-scenarios expect_recomputed 'build id has changed'

# A long stage saves its tasks unasked: map output, cached blocks, results and files.
export SLUICE_LONG_STAGE=0 SLUICE_CHECKPOINT_DIR=$scratch/unasked
for step in map reduce write; do
  touch "stop-at-$step-5"
  again 75 1 unasked
  [[ $step == map ]] || expect_equal 3 "$(computed "$earlier")"
  expect_equal 5 "$(computed "$step")"
  earlier=$step
done
touch stop-at-last-0
again 75 2 unasked
expect_equal 3 "$(computed write)"
again 0 3 unasked
expect_equal '31996000 8' "$(cat out)"
expect_in err 'rows has been written already'
expect_equal "$(computed last)" "$(computed)"
expect_equal "$(seq 0 7999)" "$(sort -n rows/part-*)"
expect_equal '' "$(find . -name '.rows*' -o -name progress -path '*unasked*')"

# Saved tasks are void if the shuffle that they read has to be made again, and comes out differently.
rm -r rows
touch shuffled stop-at-reduce-5
again 75 1 unasked
for file in unasked/*/progress/tasks/*/*.frames; do damage "$file"; done
again 0 2 unasked
expect_in err 'is damaged'
expect_equal '31996000 8' "$(cat out)"
expect_equal 8 "$(computed reduce)"
expect_equal "$(seq 0 7999)" "$(sort -n rows/part-*)"

# What someone else has put at the destination is not taken for the program's own output.
echo 1 >>rows/part-00000
again 1 1 unasked
expect_in err 'already exists'

# An output that has replaced its input is not made from itself on resuming, but is by a new run.
rm numbers && mkdir numbers && echo 1 >numbers/part-00000
touch stop-at-last-0
again 75 1 in-place
again 0 1 in-place
expect_equal 2 "$(cat numbers/part-*)"
again 0 1 in-place
expect_equal 4 "$(cat numbers/part-*)"

# Rounds that are skipped do not hand their random streams or their gangs' states to the next.
SLUICE_CHECKPOINT_DIR='' again 0 1 sweep
mv out expected
touch 'stop-at-fit 2-0'
again 75 1 sweep
again 0 2 sweep
cmp expected out

again 0 1 chain
rm -r unasked/*/datasets/first
again 0 1 chain
expect_equal 0 "$(cat out)"
expect_in err 'has been made again'

mkdir late && touch late/a
again 0 1 late-input
touch late/b
again 1 1 late-input
expect_in err 'late/b is new'

touch file
SLUICE_CHECKPOINT_DIR=file/below again 2 2 shape
expect_in err 'cannot create the checkpoint folder'
