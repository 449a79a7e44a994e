"""The table in a terminal, and advice and reviews as text."""
