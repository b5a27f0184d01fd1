# shellcheck shell=bash
# Where the heavy work runs. A cmd.sh in a recipe's own folder may set any of these, and run.sh's options come last.
: "${backend:=local}"  # or slurm

case $backend in
    local)
        : "${extract_cmd:=local}"  # stage 2, in --nj jobs
        : "${train_cmd:=local}"    # each training, in one job
        : "${decode_cmd:=local}"   # stage 5, in --inference_nj jobs
        ;;
    slurm)
        # Add what your cluster wants, such as --partition or --account. A job requeues itself at its time limit.
        : "${extract_cmd:=sbatch --time=4:00:00 --cpus-per-task=4 --mem-per-cpu=6G}"
        : "${train_cmd:=sbatch --time=24:00:00 --cpus-per-task=4 --mem-per-cpu=8G}"
        : "${decode_cmd:=sbatch --time=4:00:00 --cpus-per-task=4 --mem-per-cpu=6G}"
        : "${ngpu:=1}"
        ;;
    *) echo "cmd.sh: backend is local or slurm, not '$backend'." >&2 && exit 2 ;;
esac
