"""Agents by name: baselines, policies, Python objects, and programs that speak the bot protocol."""
