"""What moves and scores are worth, as measured by having agents play."""
