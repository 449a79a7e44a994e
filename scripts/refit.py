"""Fit the opponent models that the search and advice read, to a policy. None of its own moves change.

python scripts/refit.py champion-2 --bundled
python scripts/refit.py runs/mine --out mine.safetensors
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from safetensors.numpy import save

from crib_agents import load
from crib_agents.evaluators.opponent import BUNDLED
from crib_agents.evaluators.opponent.fit import fit_opponents
from crib_agents.players.specs import path_named
from crib_agents.policy.agent import PolicyAgent
from crib_env import CribError
from crib_env.files import write_whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("policy")
    parser.add_argument("--out", type=Path, help="write the policy here, with the strong model as its own")
    parser.add_argument(
        "--bundled", action="store_true", help="replace the package's strong and ordinary models"
    )
    parser.add_argument("--deals", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if not args.out and not args.bundled:
        parser.error("say where to put the result: --out FILE, --bundled or both.")
    try:
        refit(args.policy, args.out, args.bundled, args.deals, args.seed)
    except CribError as error:
        parser.error(str(error))


def refit(spec: str, out: Path | None, bundled: bool, deals: int, seed: int) -> None:
    agent = load(spec)
    if not isinstance(agent, PolicyAgent):
        raise CribError(f"{spec} is not a policy from crib train. scripts/fit_model.py fits any agent.")
    if out and out.exists() and out.resolve() != (path_named(spec) or Path()).resolve():
        raise CribError(f"{out} exists, and is not the policy's own file. Choose another name, or delete it.")
    for name, opponent in fit_opponents(agent, deals, seed):
        print(f"Fitted the {name} opponent after {time.process_time():.0f} processor seconds.", flush=True)
        if out and name == "strong":
            write_whole(out, replace(agent.policy, opponent=opponent).to_bytes())
        if not bundled:
            return
        write_whole(BUNDLED / f"{name}.safetensors", save(dict(opponent.arrays)))


if __name__ == "__main__":
    main()
