#!/usr/bin/env bash
# Usage: memory_test.sh [BUDGET_IN_MB [PARTITIONS]]
# Ten times the budget is sorted, reduced, grouped and joined within the budget, and scratch space leaves no trace.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
[[ -z ${SLUICE_SANITIZED:-} ]] || skip 'the sanitizers need memory of their own'
budget=${1:-32} partitions=${2:-500}
export SLUICE_SCRATCH=$scratch/scratch

printf '%-10s %-6s %9s %9s %10s %8s\n' operation ranks 'in memory' spilling 'spilled MB' 'peak MB'
for operation in sort reduce group join; do
  for shape in 1x2 2x1; do
    job=(-n "${shape%x*}" --slots "${shape#*x}" sluice-scenarios outgrow "$operation" $((10 * budget)) "$partitions")
    in_memory=-
    if (($# > 0)); then expect_status 0 sluice run "${job[@]}" && read -r in_memory _ <out; fi
    expect_status 0 prlimit --data=$(((budget < 128 ? 256 : 2 * budget) << 20)) --nofile=256 sluice run --memory "${budget}M" "${job[@]}"
    read -r seconds spilled peak <out
    printf '%-10s %-6s %9s %9s %10s %8s\n' "$operation" "$shape" "$in_memory" "$seconds" "$spilled" "$peak"
    ((spilled > 0 && peak <= budget + 100)) || fail 'it did not keep to the budget'
  done
done

small=(sluice run -n 2 --memory 16M sluice-scenarios outgrow sort 100 20)
expect_status 1 prlimit --fsize=$((20 << 20)) "${small[@]}"
expect_in err "$SLUICE_SCRATCH"
expect_in err 'the scratch disk is full'

has_scratch_open() { find "/proc/$1/fd" -lname "$SLUICE_SCRATCH/*" | grep -q .; }
sluice run --memory 16M sluice-scenarios outgrow sort 4000 100 &
eventually has_scratch_open $!
kill -KILL $!
wait $! 2>/dev/null || true
expect_equal '' "$(ls -A "$SLUICE_SCRATCH")"
