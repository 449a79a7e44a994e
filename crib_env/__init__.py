"""Cribbage for reinforcement learning."""
