#!/usr/bin/env bash
# A job follows a folder of snapshots through a requeue, and has each of them once.
# shellcheck source=tests/slurm/cluster.sh
source "$(dirname -- "$0")/cluster.sh"
type -P sluice-follow >/dev/null || skip 'DataFrames were not built'

simulate() { sluice run sluice-particles --make-sample $((1000 * $1)) "run/snap_$1.hdf5" </dev/null; }
batches_reach() { (($(cat sluice-jobs/*/events.jsonl 2>/dev/null | grep -c batch_ended) >= $1)); }

begin snapshots
mkdir run
simulate 1
job=$(sbatch --parsable --nodes 2 --cpus-per-task 1 --mem 1G "$checkout/slurm/follow.sbatch" \
  sluice-follow 'run/snap_*.hdf5' centres --until run/finished)
eventually batches_reach 1
simulate 2
eventually batches_reach 2
scancel --batch --signal USR1 "$job"
simulate 3
release "$job"
simulate 4
touch run/finished
expect_end "$job" COMPLETED 0 1
expect_status 0 sluice sql --format csv --table t=centres -e 'SELECT snapshot, particles FROM t ORDER BY 1'
expect_equal 'snap_1.hdf5,900 snap_2.hdf5,1800 snap_3.hdf5,2700 snap_4.hdf5,3600' "$(tail -n +2 out | xargs)"
expect_status 0 sluice report sluice-jobs/*/events.jsonl
expect_in out 'The stream'
