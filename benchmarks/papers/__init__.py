"""The papers' experiments, run on `labelsure.models` with no service."""
