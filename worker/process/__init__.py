"""The processes that take jobs: a supervisor, and a consumer and a runner for each queue."""
