#!/usr/bin/env bash
# Usage: deaths_test.sh [RUNS [FIRST_SEED]]
# One or two executors of four are killed at random moments. No run gives a wrong answer or hangs, and nearly all recover.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
[[ -n ${SLUICE_MPI_HAS_ULFM-1} ]] || skip 'this MPI cannot carry on without a rank'
runs=${1:-8} first=${2:-0} failed=0
export OMPI_MCA_btl_tcp_if_include=lo

for ((seed = first; seed < first + runs; ++seed)); do
  transport=vader status=0
  ((seed % 4 < 2)) || transport=tcp
  OMPI_MCA_btl=self,$transport timeout 120 sluice run -n 4 --slots 1 sluice-scenarios random-deaths "$seed" >out 2>err </dev/null || status=$?
  cat out >>all
  if ((status == 124)) || grep -q 'WRONG ANSWER' err; then fail "seed $seed, status $status: $(cat out err)"; fi
  if ((status == 0)); then
    expect_in out right
  else
    echo "seed $seed failed cleanly over $transport: $(cat out err)"
    ((++failed))
  fi
done

grep '^killed' all | sort | uniq -c
awk '/^paused/ { print $3 }' all | sort -n | awk '{ at[NR] = $1 } END { print "paused: median " at[int((NR + 1) / 2)] " s, most " at[NR] " s" }'
echo "$((runs - failed)) of $runs recovered in place"
((failed <= 1 + runs / 100)) || fail 'too few recovered'
