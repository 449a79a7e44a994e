"""Fit a model to an agent's play against itself, for the `model` key of a config.

python scripts/fit_model.py champion champion-model.safetensors [--deals 1000000] [--seed 0]
"""

import argparse
from contextlib import closing
from pathlib import Path

from crib_agents import load
from crib_agents.policy.file import MODEL, model_file
from crib_agents.rollouts.fitting import fit_statistics
from crib_env import CribError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent")
    parser.add_argument("out", type=Path)
    parser.add_argument("--deals", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--force", action="store_true")
    args = parser.parse_args()
    output = MODEL.output
    try:
        output.check(args.out, args.force)
        with closing(load(args.agent)) as agent:
            output.write(args.out, model_file(fit_statistics(agent, args.deals, args.seed)), args.force)
    except CribError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
