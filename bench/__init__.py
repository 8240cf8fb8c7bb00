"""Benchmarks beside peers. Run one with `python -m bench.NAME`; docs/benchmarks.md has the figures."""
