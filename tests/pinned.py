"""Fixed games, played through public names alone. What they give is held in fixtures/pinned-v0.npz."""

import gymnasium as gym
import numpy as np

import crib_agents
import crib_env

GAMES, STEPS = 4, 48
LATE = {"scores": [104, 111]}

# The options of an environment, and of its reset.
OBSERVED = {
    "heuristic": ({}, None),
    "late": ({"opponent": "random", "rules": "traditional"}, LATE),
    "long": ({"opponent": "greedy", "rules": {"target": 200}, "episode": "deal"}, None),
    "short": ({"rules": "short", "autoreset_mode": "SameStep"}, None),
}
REWARDS = ("win", "game_points", "points", "win_chance", "luck_free")


def some_legal(masks, step):
    """A legal action that varies from step to step, and owes nothing to any library's generator."""
    places = (np.arange(len(masks)) * 7 + step * 11) % np.maximum(masks.sum(axis=1), 1)
    return (masks.cumsum(axis=1) > places[:, None]).argmax(axis=1)


def play(options, opening=None, games=GAMES, steps=STEPS):
    """Observations, masks, rewards and ends, each by [step, game]."""
    envs = gym.make_vec("crib_env:Cribbage-v0", games, **options)
    observations, info = envs.reset(seed=2026, options=opening)
    seen = []
    for step in range(steps):
        masks = info["action_mask"]
        after, rewards, ended, _, info = envs.step(some_legal(masks, step))
        seen.append((observations, masks, rewards, ended))
        observations = after
    return dict(
        zip(
            ("observations", "masks", "rewards", "ended"), map(np.array, zip(*seen, strict=True)), strict=True
        )
    )


def observed(name, observation):
    options, opening = OBSERVED[name]
    return play(options | {"observation": observation}, opening)


def rewarded(reward, opponent):
    episode = "deal" if reward == "luck_free" else "game"
    options = {"reward": reward, "episode": episode, "observation": "cards"}
    played = play(options | {"opponent": crib_agents.load(opponent)}, LATE, games=8, steps=120)
    return {"rewards": played["rewards"], "ended": played["ended"]}


def both_seats(reward):
    env, seen = crib_env.pettingzoo_env(reward=reward), []
    env.reset(seed=2026, options={"scores": [70, 85]})
    for step, player in enumerate(env.agent_iter()):
        observation, paid, ended, _, _ = env.last()
        seen.append([player == "player_1", paid, *observation["observation"][:69]])
        env.step(None if ended else some_legal(observation["action_mask"][None], step)[0])
    return {"turns": np.array(seen)}


def champion_logits():
    class Watcher(crib_env.Agent):
        def act(self, views, keys):
            seen.append(champion.logits(views))
            return champion.act(views, keys)

    champion, seen = crib_agents.load("champion-1"), []
    for opening in (None, LATE):
        play({"opponent": Watcher(), "observation": "cards"}, opening, games=8)
    return {"logits": np.concatenate(seen)}


CASES = {
    **{f"{kind}-{name}": (observed, name, kind) for name in OBSERVED for kind in ("features", "cards")},
    **{
        f"{reward}-{rival}": (rewarded, reward, spec)
        for reward in REWARDS
        for rival, spec in (("heuristic", "heuristic"), ("champion", "champion-1"))
    },
    **{f"pettingzoo-{reward}": (both_seats, reward) for reward in REWARDS[:-1]},
    "champion": (champion_logits,),
}


def arrays(case):
    function, *arguments = CASES[case]
    return function(*arguments)
