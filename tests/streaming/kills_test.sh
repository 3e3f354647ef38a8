#!/usr/bin/env bash
# Usage: kills_test.sh [RUNS]
# Streaming queries are killed at random moments, and resumed on other numbers of ranks. No row is lost or repeated.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"
runs=${1:-50} files=0 caught_in_batch=0 patience=120
RANDOM=7
job=(--slots 1 sluice-stream-scenarios ledger)
mkdir in

# Each file has 20 seconds' events, and shares half of its ids with the one before.
feed() {
  while ((files < $1)); do
    awk -v file=$files 'BEGIN { for (i = 0; i < 400; ++i) print 200 * file + i "," 20 * file + i % 20 }' >in/.draft
    touch -d "1 second ago" in/.draft # so that a query that starts later can tell that it was renamed
    mv in/.draft "in/events-$((files++)).csv"
  done
}
descendants() {
  local child
  echo "$1"
  # shellcheck disable=SC2013  # the file is a list of words
  for child in $(cat /proc/"$1"/task/*/children 2>/dev/null); do descendants "$child"; done
}
copied() { find copies -maxdepth 1 -name 'batch=*' | wc -l; }
rows_of() { find "$1" -name '.*' -prune -o -name 'part-*' -exec cat {} + | sort -n; }

# The kills fall within about the time of two batches, whatever that is on this machine.
feed 6
expect_status 0 sluice run "${job[@]}" to-the-end
span=$((($(date -r checkpoints/ids/commit +%s%6N) - $(date -r started +%s%6N)) / 3))

for ((run = 0; run < runs; ++run)); do
  rm started
  feed $(($(copied) + 5))
  ranks=$((1 + RANDOM % 3)) how=$((RANDOM % 5))
  sluice run -n $ranks "${job[@]}" >out 2>err </dev/null &
  launcher=$!
  eventually test -e started
  mapfile -t processes < <(descendants "$launcher")
  sleep "$((span * RANDOM / 32768))e-6"
  if ((how == 0)); then
    kill -TERM "$launcher"
    status=0
    wait "$launcher" || status=$?
    expect_equal 75 $status
  else
    # One process may go first, and the others carry on without it for a moment.
    if ((how == 1 && ranks == 3)); then kill -KILL "${processes[-1]}" && sleep "$((span * RANDOM / 32768))e-6"; fi
    kill -KILL "${processes[@]}" 2>/dev/null || true
    wait "$launcher" 2>/dev/null || true
  fi
  if grep 'has failed' err; then fail "run $run: $(cat err)"; fi
  (($(copied) == files)) || ((++caught_in_batch))
done

expect_status 0 sluice run -n 2 "${job[@]}" to-the-end
cmp <(cut -d, -f1 in/* | sort -nu) <(rows_of ids) || fail 'the distinct ids differ'
cmp <(cut -d, -f1 in/* | sort -n) <(rows_of copies) || fail 'the copies differ'
closed=$(awk -F, -v watermark=$((20 * files - 11)) \
  '{ ++count[$2 - $2 % 30] } END { for (start in count) if (start + 30 <= watermark) print start "," count[start] }' in/*)
expect_equal "$(sort -n <<<"$closed")" "$(rows_of counts)"
expect_equal '' "$(find . -maxdepth 1 -name '.*.sluice-*')"
echo "$files files came out right after $runs interruptions, $caught_in_batch of them with work left"
