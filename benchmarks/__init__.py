"""Benchmarks. docs/benchmarks.md says how to run them and shows their results."""
