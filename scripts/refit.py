"""Fit the bundled opponent models, which `+search` and advice read, to a new champion.

python scripts/refit.py champion [--deals 1000000] [--seed 0]

No policy's inputs change. With fewer than a million deals, each model starts from the one that it replaces.
"""

import argparse
import time
from contextlib import closing
from pathlib import Path

from safetensors.numpy import save

from crib_agents import load
from crib_env import CribError
from crib_env.envs.fitting import fit_bundled
from crib_env.files import write_whole
from crib_env.model import CURRENT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent")
    parser.add_argument("--deals", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=CURRENT, help="a folder; by default the package's own")
    args = parser.parse_args()
    try:
        with closing(load(args.agent)) as agent:
            for name, opponent in fit_bundled(agent, args.deals, args.seed):
                write_whole(path := args.out / f"{name}.safetensors", save(opponent))
                print(f"Wrote {path}, after {time.process_time():.0f} processor seconds.", flush=True)
    except CribError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
