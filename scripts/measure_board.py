"""Measure the bundled board values again, from champion-2's deals. See docs/methods.md.

python scripts/measure_board.py [--deals 1200000] [--seed 0]
"""

import argparse

import numpy as np
from safetensors.numpy import save

from crib_agents import load
from crib_agents.rollouts.fitting import measure
from crib_env.files import write_whole
from crib_env.statistics.board import MEASURED

FEWEST_DEALS = 100_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--deals", type=int, default=1_200_000, help="against itself; it plays the heuristic twice as many"
    )
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.deals < FEWEST_DEALS or args.seed < 0:
        parser.error(f"give at least {FEWEST_DEALS:,} deals, and a seed from 0 up.")
    champion = load("champion-2")
    # Between equals a deal tells of both roles, so unequal players need twice as many.
    for name, opponent, times in (("strong", champion, 1), ("ordinary", load("heuristic"), 2)):
        results = measure(champion, opponent, times * args.deals, np.random.default_rng(args.seed))
        write_whole(MEASURED / f"{name}.safetensors", save({"results": results.astype(np.float32)}))
        print(f"Measured the board values against the {name} opponent.", flush=True)


if __name__ == "__main__":
    main()
