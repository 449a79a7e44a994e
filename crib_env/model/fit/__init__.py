"""Fitting each part of the opponent model. `fit_opponent` puts them together."""
