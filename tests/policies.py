"""Untrained policies and run folders, for tests that need only the files."""

import numpy as np

from crib_agents.policy.file import Policy
from crib_agents.policy.network import Mlp
from crib_env.encoders import FEATURES


def write_policy(path, steps=0):
    network, rng = Mlp(FEATURES, 8), np.random.default_rng(steps)
    weights = {name: rng.normal(size=shape).astype("f4") for name, shape in network.weight_shapes().items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(Policy(network, weights, steps=steps).to_bytes())
    return path


def write_run(folder, *steps):
    for step in steps:
        write_policy(folder / "checkpoints" / f"step-{step:012}.safetensors", step)
    (folder / "checkpoints" / "state.safetensors").write_text("not a policy")
    write_policy(folder / "policy.safetensors", steps[-1])
    return folder
