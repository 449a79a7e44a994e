"""Measuring agents: mirrored matches, statistics, ratings and reports."""
