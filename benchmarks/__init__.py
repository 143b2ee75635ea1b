"""Benchmarks against peers, through the HTTP API."""
