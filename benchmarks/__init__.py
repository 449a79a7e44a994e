"""Speed measurements: `make bench`, or `python -m benchmarks SECTION...`. See docs/performance.md."""
