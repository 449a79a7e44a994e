"""The compiled part of a match. It has a folder, and so a cache, of its own."""
