"""Cribbage agents: `load` opens any of them by name."""

from crib_agents.players.specs import load

__all__ = ["load"]
