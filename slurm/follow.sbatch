#!/bin/bash
# Analyses a simulation's snapshots while another job writes them, for as many starts as that takes.
#   sbatch --dependency=after:SIMULATION_JOB follow.sbatch sluice-follow 'run/snap_*.hdf5' centres --until run/finished
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@60

# Every batch is a checkpoint. The job gives up after four starts in a row that commit none.
exec sluice run --requeue --retries 3 "$@"
