"""Benchmarks against other binning tools. docs/benchmarks.md has the results."""
