"""One file for each kind of job. Its `run` does the work of one attempt."""
