#!/bin/sh
# Usage, after `make`, from the top of the checkout:  sbatch jobs/one-node.sbatch [SPEC [DIR]]
# Submit again with the same DIR to go on with a run that ran out of time.
#SBATCH --job-name=montbench
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=00:30:00
#SBATCH --open-mode=append

PATH="$PWD/.venv/bin:$PATH"
exec montbench run "${1:-default}" --out "${2:-results/runs/job-$SLURM_JOB_ID}"
