#!/usr/bin/env bash
# Programs give the right answers across three nodes of a real Slurm, with the resources that it gave them.
# shellcheck disable=SC2016  # jobs expand their own variables
# shellcheck source=tests/slurm/cluster.sh
source "$(dirname -- "$0")/cluster.sh"
export LC_ALL=C

begin answers
tr -s ' \n' '\n' <"$checkout/LICENSE" | grep . | sort | uniq -c | awk '{ print $2 "\t" $1 }' |
  sort -t $'\t' -k2,2nr -k1,1 >words
awk 'BEGIN { srand(7); for (i = 0; i < 40000; i++) printf "%010d%089d\n", int(rand() * 1e9), i }' >records
sort --stable -k1.1,1.10 records >sorted
awk 'BEGIN { srand(7); print "a,b,y"; for (i = 0; i < 3000; i++) { a = rand(); b = rand(); print a "," b "," 2 * a - 3 * b + 1 } }' >points.csv
printf 'a,b\n1,0\n0,1\n' >corners.csv
cat >all <<'END'
#!/bin/bash -e
"$@" hostname | sort | xargs
"$@" sluice-wordcount "$checkout/LICENSE" --top 0 | cmp - words
"$@" sluice-sort records result --replace
cmp sorted result
"$@" sluice-train fit linear points.csv --label y -o model.h5 --replace >scores
sluice-train predict model.h5 corners.csv | xargs printf '%.3f '
END
for launcher in 'srun --mpi=pmix' "$SLUICE_MPIRUN --bind-to none"; do
  # shellcheck disable=SC2086  # a command and its options
  batch --nodes 3 --ntasks-per-node 1 all $launcher
  expect_end "$job" COMPLETED 0 0
  expect_equal $'n1 n2 n3\n3.000 -2.000 ' "$(<out)"
done

begin templates
for template in srun hybrid requeue recovery; do
  [[ $template != recovery || -n $SLUICE_MPI_HAS_ULFM ]] || continue
  batch --nodes 2 --cpus-per-task 1 --mem 1G "$checkout/slurm/$template.sbatch" sluice-wordcount "$checkout/LICENSE" --top 0
  expect_end "$job" COMPLETED 0 0
  cmp ../answers/words out
done

begin 'wrong --mpi'
expect_status 2 srun --nodes 3 --mpi=none sluice-sort ../answers/records result
expect_equal 1 "$(grep -c 'srun --mpi=pmix' err)"
expect_failure srun --nodes 3 --mpi=pmi2 sluice-sort ../answers/records result
expect_in err pmix
[[ ! -e result ]] || fail 'a task did the work alone'
expect_status 0 srun --nodes 2 sluice run -n 1 sluice-wordcount "$checkout/LICENSE" --top 1
expect_equal 2 "$(wc -l <out)"
expect_status 2 srun --nodes 2 sluice run -n 3 true
expect_in err 'leave srun out'

begin resources
ranks() { awk '$1 ~ /^[0-9]+$/ { printf "%s %s %s %s, ", $2, $3, $5, $6 }' out; }
expect_status 0 sluice submit --wait --nodes 3 --cpus-per-task 1 --mem 1G sluice-doctor
expect_equal 'n1 1 768 MiB, n2 1 768 MiB, n3 1 768 MiB, ' "$(ranks)"
expect_in out '/s from each rank'
expect_status 0 srun --mpi=pmix --nodes 2 sluice-doctor
expect_equal 'n1 1 768 MiB, n2 1 768 MiB, ' "$(ranks)"
mkdir local
SLURM_TMPDIR=$PWD/local expect_status 0 salloc --nodes 2 --ntasks-per-node 2 --mem-per-cpu 200 sluice doctor
expect_equal 'n1 1 150 MiB, n1 1 150 MiB, n2 1 150 MiB, n2 1 150 MiB, ' "$(ranks)"
[[ $(stat -f -c %T .) == tmpfs ]] || expect_in out "$PWD/local"

begin 'sluice run in an allocation'
cat >shapes <<'END'
#!/bin/bash -e
shape() { sluice run "$@" sh -c 'echo "$(hostname):${SLURM_CPUS_PER_TASK:-}"' | sort | xargs; }
shape
shape -n 4
shape -n 9
shape -n 1
env -u OMPI_MCA_btl -u UCX_MEM_EVENTS sluice run sh -c 'echo "${OMPI_MCA_btl:-unset} ${UCX_MEM_EVENTS:-unset}"' | uniq
END
batch --nodes 2 --exclusive shapes
expect_equal $'n1:4 n2:4\nn1:2 n1:2 n2:2 n2:2\nn1: n1: n1: n1: n1: n2: n2: n2: n2:\nn1:\nunset unset' "$(sed 's/:1/:/g' out)"
expect_status 3 salloc --nodes 1 sluice run sh -c 'exit 3'
expect_status 0 salloc --nodes 1 sluice run hostname
expect_equal n1 "$(<out)"

begin arguments
printf '#!/bin/sh\nprintf "<%%s>" "$SLURM_JOB_NAME" "$SLUICE_SCRATCH" "$@"\n' >'print "it" #1'
chmod +x 'print "it" #1'
words=(-n 3 --help : '' 'a b' '$HOME' '$(touch oops)' "it's" '"q"' '*' \\ -- $'x\r\n#SBATCH --nodes=9' é)
job=$(SBATCH_PARTITION=nowhere sluice submit --hold -p test --export NONE --comment 'a "b" \c #d' --scratch '$a b' \
  './print "it" #1' "${words[@]}")
echo 'exit 9' >'print "it" #1' # as a rebuild would
scontrol release "$job"
expect_end "$job" COMPLETED 0 0
expect_equal "$(printf '<%s>' 'print "it" #1' '$a b' "${words[@]}")" "$(<"slurm-$job.out")"
job=$(sbatch --parsable --hold sluice-jobs/*/job.sh)
scontrol show job "$job" >record
expect_in record 'Comment=a "b" \c #d'
scancel "$job"
rm -r sluice-jobs
expect_status 2 sluice submit --output absent/%j.txt sluice-wordcount x
expect_in err 'there is no folder'
mkdir '50%jobs'
expect_status 0 env -C '50%jobs' sluice submit --wait --nodes 2 --ranks-per-node 2 -n 3 sluice-scenarios shape
expect_in out '3 ranks'
expect_status 1 sluice submit --partition nowhere sluice-wordcount x
expect_in err 'invalid partition'
[[ ! -e sluice-jobs ]] || fail 'a job that was refused left its folder'

begin 'two jobs on the same nodes'
touch gate-5
for twin in 0 1; do
  twins[twin]=$(sluice submit --nodelist n1,n2 sluice-scenarios gated)
  reach 5 2
  rm at-*
done
rm gate-5
for job in "${twins[@]}"; do
  expect_end "$job" COMPLETED 0 0
  expect_equal "$gated_total from round 0" "$(<"slurm-$job.out")"
done

begin scancel
touch gate-5
no_ranks() { ! pgrep -f 'sluice-scenarios|^srun|prted|orted' >/dev/null; }
for recovery in off ${SLUICE_MPI_HAS_ULFM:+on}; do
  rm -f at-*
  sluice submit --wait --nodes 3 --recovery "$recovery" --scratch scratch sluice-scenarios gated 2>waited &
  reach 5 3
  job=$(squeue --noheader --format %i)
  scancel "$job"
  if wait $!; then fail 'a cancelled job passed for a success'; fi
  expect_in waited "job $job ended as CANCELLED"
  eventually no_ranks
  expect_equal 'CANCELLED 0' "$(field "$job" JobState) $(field "$job" Restarts)"
  expect_equal '' "$(find . "$TMPDIR" -name '.sluice*' -o -name 'sluice-status*' -o -path './scratch/*')"
done

if type -P sluice-connect >/dev/null && python=$("$checkout/tests/connect/python" -c 'import sys; print(sys.executable)'); then
  begin PySpark
  cat >script.py <<'END'
import os, pathlib, socket, sys, time
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local").getOrCreate()
pathlib.Path("token").write_text(os.environ["SPARK_REMOTE"].partition("token=")[2])
if not os.environ.get("SLURM_RESTART_COUNT"):
    pathlib.Path("waiting").touch()
    time.sleep(600)
print(socket.gethostname(), spark.range(0, 1000, 1, 12).count(), sys.argv[1:])
sys.exit(3)
END
  job=$(PYSPARK_PYTHON=$python sluice submit --nodes 3 --export NONE script.py 'a b')
  eventually test -e waiting
  scancel --batch --signal USR1 "$job"
  release "$job"
  expect_end "$job" FAILED 3 1
  expect_equal "n1 1000 ['a b']" "$(<"slurm-$job.out")"
  expect_equal ./token "$(grep -rlFf token .)"

  job=$(sbatch --parsable --nodes 2 --output where --wrap 'exec sluice connect')
  eventually grep -qs '\.url$' where
  expect_equal 600 "$(stat -c %a "$(<where)")"
  scancel "$job"
  eventually has_ended "$job"
fi
