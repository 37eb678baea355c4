"""Running folds and other jobs: on this machine's cores or on a cluster, and resuming after Ctrl-C."""
