"""Fixed games, played through public names alone. What they give is held in fixtures/pinned-v0*.npz."""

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
SHAPING = {"late_starts": 0.5, "point_bonus": 0.001, "scale_rewards": True, "level_rewards": True}
TRAINING_OPTIONS = {
    "shaped": {"reward": "luck_free", "episode": "deal", "autoreset_mode": "SameStep", **SHAPING},
    "stakes": {"reward": "win_chance", "rules": "traditional", "stakes": "game_points", "late_starts": 0.5},
    "mix": {"reward": "points", "opponent": {"self": 2, "greedy": 1, "heuristic": 1}, "scale_rewards": True},
}
PEGGING_OPTIONS = {
    "heuristic": {},
    "self": {"opponent": "self", "autoreset_mode": "SameStep"},
    "small": {"opponent": "random", "ranks": "A5789", "hands": "uniform"},
}


def some_legal(masks, step):
    """A legal action that varies from step to step, and owes nothing to any library's generator."""
    places = (np.arange(len(masks)) * 7 + step * 11) % np.maximum(masks.sum(axis=1), 1)
    return (masks.cumsum(axis=1) > places[:, None]).argmax(axis=1)


def play(options, opening=None, games=GAMES, steps=STEPS, env="Cribbage-v0"):
    """Observations, masks, rewards and ends, each by [step, game]."""
    envs = gym.make_vec(f"crib_env:{env}", games, **options)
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


def with_training_options(name):
    return play(TRAINING_OPTIONS[name])


def pegging(name):
    return play(PEGGING_OPTIONS[name], games=16, steps=16, env="Pegging-v0")


def single(env_id):
    env, seen = gym.make(f"crib_env:{env_id}"), []
    observation, info = env.reset(seed=2026)
    for step in range(60):
        after, reward, ended, _, info = env.step(some_legal(info["action_mask"][None], step)[0])
        seen.append([reward, ended, *observation])
        observation, info = env.reset() if ended else (after, info)
    return {"steps": np.array(seen, np.float32)}


def probabilities(champion):
    """Over whole games, and close finishes."""
    agent, found = crib_agents.load(champion), {}
    for name, opening in {"whole": None, "late": LATE, "close": {"scores": [114, 112]}}.items():
        played = play({"observation": "cards", "autoreset_mode": "SameStep"}, opening, games=24, steps=32)
        found[name] = agent.probabilities(np.concatenate(played["observations"]))
    return found


CASES = {
    **{f"{kind}-{name}": (observed, name, kind) for name in OBSERVED for kind in ("features", "cards")},
    **{
        f"{reward}-{rival}": (rewarded, reward, spec)
        for reward in REWARDS
        for rival, spec in (("heuristic", "heuristic"), ("champion", "champion-1"))
    },
    **{f"pettingzoo-{reward}": (both_seats, reward) for reward in REWARDS[:-1]},
    "champion": (champion_logits,),
    **{f"options-{name}": (with_training_options, name) for name in TRAINING_OPTIONS},
    **{f"pegging-{name}": (pegging, name) for name in PEGGING_OPTIONS},
    **{f"single-{env_id}": (single, env_id) for env_id in ("Cribbage-v0", "Pegging-v0")},
    **{champion: (probabilities, champion) for champion in (f"champion-{n}" for n in range(1, 5))},
}


def arrays(case):
    function, *arguments = CASES[case]
    return function(*arguments)
