#!/usr/bin/env bash
# A fit reaches the same model on any allocation, after losing a rank, and when it is stopped and resumed.
# shellcheck source=tests/support/check.sh
source "$(dirname -- "$0")/../support/check.sh"

# fit STATUS RANKS SLOTS KIND
fit() { expect_status "$1" timeout 120 sluice run -n "$2" --slots "$3" sluice-scenarios fit "$4"; }

expect_same_model() {
  expect_equal "$(wc -l <model)" "$(wc -l <out)"
  paste model out | awk 'NR > 1 && !(($1 - $2) ^ 2 < 1e-10) { exit 1 }' || fail "the $kind model differs"
}

for kind in logistic lasso kmeans pca; do
  fit 0 1 1 "$kind"
  mv out model
  fit 0 3 2 "$kind"
  expect_same_model
done

# The rounds of the others end too soon for a signal to be sure of arriving in time.
for kind in logistic kmeans; do
  fit 0 1 1 "$kind"
  mv out model
  if [[ -n ${SLUICE_MPI_HAS_ULFM:-} ]]; then
    MISHAP='kill' SLUICE_SAVE_EVERY=0 fit 0 3 1 "$kind"
    expect_same_model
  fi
  MISHAP=stop SLUICE_CHECKPOINT_DIR=$kind fit 75 2 1 "$kind"
  SLUICE_CHECKPOINT_DIR=$kind fit 0 1 3 "$kind"
  expect_same_model
  (($(head -1 out) > 2)) || fail "the $kind fit went on from round $(head -1 out)"
done
