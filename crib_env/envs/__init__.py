"""Environments: thin adapters over one batch of games."""
