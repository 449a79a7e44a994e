"""The agent that a person plays against, and its name on the screen."""

import re
from dataclasses import dataclass

import crib_agents
from crib_agents.analysis.finding import printable
from crib_env.agent import Agent
from crib_env.model.baselines import BASELINES

DEFAULT_AGENT = "champion"  # the opponent, and the adviser in hints and reviews
MAX_NAME = 15

# All that a web page or a saved game may choose. Any other name could load a file or run a command.
BUILT_IN = (*BASELINES, "champion", "champion+search")


@dataclass(frozen=True)
class Opponent:
    spec: str  # as it was typed, and as records name it
    agent: Agent

    @classmethod
    def load(cls, spec: str, *, trust_pickle: bool = False) -> "Opponent":
        return cls(spec, crib_agents.load(spec, trust_pickle=trust_pickle))

    @property
    def name(self) -> str:
        return short_name(self.spec)


def short_name(spec: str) -> str:
    """A name that fits a column and has no control characters. A long path or command keeps its last part."""
    name = printable(spec)
    if name in BUILT_IN:
        return name.capitalize()
    if len(name) > MAX_NAME:
        name = re.split(r"[\s/\\]", name.rstrip(" /\\'\""))[-1].replace(".safetensors", "")
    return name[:MAX_NAME] or "Opponent"
