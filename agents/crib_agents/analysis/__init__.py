"""Advice and review: what each move of a position is worth, in words and figures. It draws nothing."""
