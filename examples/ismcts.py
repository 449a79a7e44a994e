"""Information-set Monte Carlo tree search (Cowling, Powley and Whitehouse, 2012), in batches.

    python examples/ismcts.py [GAMES] [ROUNDS]

Each simulation draws the hidden cards afresh. A node is one player's view, so neither player's choice can
depend on cards that they cannot see. A simulation ends with the deal, and is worth the lead gained in it.
"""

import sys
from collections import defaultdict

import numpy as np

import crib_agents
from crib_env import Agent, Games, SeatView

BATCH, EXPLORATION = 32, 8.0  # simulations in a round; the weight of UCB's bonus, in points


def search(view, rounds, seed):
    """The action that was tried most often."""
    rng = np.random.default_rng(seed)
    visits, totals = defaultdict(lambda: np.zeros(28)), defaultdict(lambda: np.zeros(28))
    for _ in range(rounds):
        games = Games.from_view(view, BATCH, seed=rng.integers(2**32))
        root, path, leads = games.views()[0].tobytes(), [], np.zeros(BATCH)
        playing = np.arange(BATCH)  # which simulation each of `games` is
        while len(games):
            actions = []
            for i, seat, seen, mask in zip(playing, games.to_act, games.views(), games.masks(), strict=True):
                node = seen.tobytes()
                tried = visits[node] + 1e-9
                ucb = totals[node] / tried + EXPLORATION * np.sqrt(np.log(2 + tried.sum()) / tried)
                actions.append(np.where(mask, ucb + 1e-6 * rng.random(28), -np.inf).argmax())
                visits[node][actions[-1]] += 1  # counted now, so that the rest of the batch tries others
                path.append((i, seat, node, actions[-1]))
            games.step(actions)
            leads[playing] = (games.scores - [view.my_score, view.opp_score]) @ [1, -1]
            going_on = (games.to_act >= 0) & (games.deal_number == 1)
            games, playing = games.select(going_on), playing[going_on]
        for i, seat, node, action in path:
            totals[node][action] += leads[i] if seat == 0 else -leads[i]
    return visits[root].argmax()


class Ismcts(Agent):
    name = "ismcts"

    def __init__(self, rounds):
        self.rounds = rounds

    def act(self, views, keys):
        asked = zip(map(SeatView.from_core, views), keys, strict=True)
        return np.array([search(view, self.rounds, key) for view, key in asked])


with_128_simulations = Ismcts(rounds=128 // BATCH)  # the agent in docs/results.md

if __name__ == "__main__":
    n = int(sys.argv[1]) if len(sys.argv) > 1 else 10
    players = Ismcts(int(sys.argv[2]) if len(sys.argv) > 2 else 16), crib_agents.load("greedy")
    games = Games(n, seed=0)
    while ((seats := games.to_act) >= 0).any():
        actions = np.zeros(n, int)
        for seat, player in enumerate(players):
            actions[seats == seat] = games.select(seats == seat).ask(player)
        games.step(actions)
    print(f"The search won {(games.winner == 0).sum()} of {n} games against greedy.")
