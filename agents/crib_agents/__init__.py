"""Cribbage agents."""
