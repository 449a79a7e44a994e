"""Speed measurements: `make bench`, or `python -m benchmarks SECTION...`. See docs/results.md."""
