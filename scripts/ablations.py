"""Make the table of ablations in docs/training.md: `quick` with one thing changed, at equal processor time.

    python scripts/ablations.py [--seconds 30] [--games 6000] [--out runs/ablations]

Each variant is timed for a few updates, and given the steps that fit. Finished runs in --out are kept.
"""

import argparse
import time
from pathlib import Path
from statistics import mean

import torch
from threadpoolctl import threadpool_limits

from crib_agents import load
from crib_agents.arena.match import play_match
from crib_agents.policy.agent import PolicyAgent
from crib_agents.training.config import Config
from crib_agents.training.configfile import read_config
from crib_agents.training.distributed import ProcessGroup
from crib_agents.training.learner import Learner
from crib_agents.training.run import train

MLP = ["network.kind=mlp", "network.width=256"]
VARIANTS = {
    "`quick`'s settings": [],
    "reward: `win_chance`": ["env.reward=win_chance"],
    "reward: `points`": ["env.reward=points"],
    "reward: `win`, whole games": ["env.reward=win", "env.episode=game", "ppo.gae_lambda=0.9"],
    "network: `mlp`": MLP,
    "network: `mlp`, observation: `cards`": [*MLP, "env.observation=cards"],
    "opponents: itself alone": ["opponents={self: 1}"],
    "opponents: `heuristic` alone": ["opponents={heuristic: 1}"],
    "optimizer: `adam`": ["ppo.optimizer=adam"],
}
NO_EVALUATION = ["evaluation.times=1", "evaluation.games=0", "evaluation.rival_games=0"]
SEEDS = (1, 2, 3)
OPPONENTS = ("heuristic", "champion")


def steps_in(seconds: float, config: Config) -> int:
    learner = Learner(config, {"heuristic": load("heuristic")}, ProcessGroup(), torch.device("cpu"))
    learner.update()  # compiles
    start, steps = time.process_time(), learner.steps
    for _ in range(3):
        learner.update()
    return round(seconds * (learner.steps - steps) / (time.process_time() - start))


def trained(changes: list[str], seconds: float, folder: Path) -> list[PolicyAgent]:
    settings = [*changes, *NO_EVALUATION]
    first = folder / str(SEEDS[0]) / "config.yaml"
    if first.exists():
        steps = read_config(Config, str(first)).steps
    else:
        steps = steps_in(seconds, read_config(Config, "quick", settings))
    for seed in SEEDS:
        config = read_config(Config, "quick", [*settings, f"steps={steps}", f"seed={seed}"])
        train(config, folder / str(seed), resume=True)
    return [PolicyAgent.load(folder / str(seed) / "policy.safetensors") for seed in SEEDS]


def cell(agents: list[PolicyAgent], opponent: str, games: int) -> str:
    """The mean over seeds, its interval from the games played, and the range of the seeds."""
    matches = [play_match(agent, load(opponent), games=games, seed=100 + i) for i, agent in enumerate(agents)]
    rates = [match.estimate("adjusted_win_rate") for match in matches]
    reach, values = (
        mean(rate.half_width for rate in rates) / len(rates) ** 0.5,
        [rate.value for rate in rates],
    )
    return (
        f"{100 * mean(values):.1f} ± {100 * reach:.1f} ({100 * min(values):.1f} to {100 * max(values):.1f})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--games", type=int, default=6000)
    parser.add_argument("--out", type=Path, default=Path("runs/ablations"))
    args = parser.parse_args()
    threadpool_limits(1)
    torch.set_num_threads(1)
    runs = {
        name: trained(changes, args.seconds, args.out / str(i))
        for i, (name, changes) in enumerate(VARIANTS.items())
    }
    print(f"| change | steps | {' | '.join(f'% against `{name}`' for name in OPPONENTS)} |")
    print("| --- " * (2 + len(OPPONENTS)) + "|")
    for name, agents in runs.items():
        cells = " | ".join(cell(agents, opponent, args.games) for opponent in OPPONENTS)
        print(f"| {name} | {agents[0].steps / 1e6:.1f} M | {cells} |", flush=True)


if __name__ == "__main__":
    main()
