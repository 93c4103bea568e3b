#!/usr/bin/env bash
# Converts a batch as a Slurm job array. A task that is requeued or run again adds only what is missing.
#
#   job=$(sbatch --parsable examples/slurm_array.sh /data/lake /data/traces)
#   sbatch --dependency=afterok:$job --wrap 'wavelake compact /data/lake -o /data/lake-compact'
#
# To repeat single tasks, keep the number of shards: SHARDS=16 sbatch --array=3,7 examples/slurm_array.sh ...
#
#SBATCH --job-name=wavelake
#SBATCH --array=0-15
#SBATCH --cpus-per-task=8
#SBATCH --mem=8G
#SBATCH --requeue
#SBATCH --output=wavelake-%A-%a.jsonl
#SBATCH --error=wavelake-%A-%a.log
set -euo pipefail

dataset=${1:?give the dataset, and then the inputs}
shift
exec "${WAVELAKE:-wavelake}" convert "$@" -o "$dataset" --json \
    --shard "$SLURM_ARRAY_TASK_ID/${SHARDS:-$SLURM_ARRAY_TASK_COUNT}" --jobs "${SLURM_CPUS_PER_TASK:-1}"
