"""Running work in other processes, here or through Slurm, and stopping it cleanly. It knows nothing of the work."""
