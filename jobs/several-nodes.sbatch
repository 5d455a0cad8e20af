#!/bin/sh
# Usage, after `make`, from the top of the checkout:  sbatch [--nodes=N] jobs/several-nodes.sbatch [SPEC [DIR]]
# Submit again with the same DIR to go on with a run that ran out of time.
#SBATCH --job-name=montbench
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=00:30:00
#SBATCH --open-mode=append

# montbench starts the ranks itself, by srun or mpiexec, so there is no srun here.
PATH="$PWD/.venv/bin:$PATH"
exec montbench run "${1:-nodes}" --out "${2:-results/runs/job-$SLURM_JOB_ID}"
