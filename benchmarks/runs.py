"""Whole runs of `crib train`. Each is made once, for every section that reads it."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.commands import Usage, crib
from crib_agents.policy.agent import PolicyAgent
from crib_agents.policy.file import Policy


class Run(NamedTuple):
    agent: PolicyAgent
    usage: Usage  # with its compiled code cached
    first: Usage  # the same, unless the first try had to compile


@cache
def trained(config: str, precision: str) -> Run:
    """A run that had to compile is made again, so that its time is that of training alone."""
    agent, first = _train(config, precision)
    return Run(agent, _train(config, precision)[1] if first.compiled else first, first)


def _train(config: str, precision: str) -> tuple[PolicyAgent, Usage]:
    with TemporaryDirectory() as folder:
        out = Path(folder, "run")
        usage = crib("train", config, f"--out={out}", f"--set=precision={precision}")
        return PolicyAgent(Policy.read(out / "policy.safetensors")), usage
