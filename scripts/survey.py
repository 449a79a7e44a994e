"""Make the bundled survey (see crib_env/core/tables.py) from the heuristic's play against itself.

The heuristic uses the survey, so this starts from a flat one and goes round a few times. A new survey changes
the heuristic and the `features` observation, so it would need a new environment id.

    python scripts/survey.py OUT.safetensors
"""

import sys

import numpy as np
from safetensors.numpy import save

from crib_env.core import engine
from crib_env.core.actions import take_action
from crib_env.core.baselines import heuristic_action
from crib_env.core.deck import HANDS, hand_index, rank_of
from crib_env.core.engine import EVENT_PLAYED, EVENT_POINTS, EVENT_REASON, EVENT_SEAT
from crib_env.core.jit import Array, Record, kernel
from crib_env.core.tables import HAND_WAYS, MOST_IN_DEAL, MOST_PEGGED, SURVEY, WIN, derive_tables
from crib_env.core.view import VIEW, fill_view
from crib_env.rules import Rules, blank_games

# Seat 1 always deals here, so a seat is also a role.
NO_FINISH = Rules(target=500)


@kernel
def finish_deal(game: Record, view: Record, tables: Record) -> None:
    while game["phase"] != engine.DEAL:
        seat = engine.seat_to_act(game)
        fill_view(view, game, seat)
        take_action(game, seat, heuristic_action(view, tables))


@kernel
def fresh_deal(game: Record, seed: int) -> None:
    game["seed"] = seed
    engine.start_at(game, 1, 0, 0)
    engine.deal_cards(game)


@kernel
def is_pegging(event: Array) -> bool:
    return engine.PEG_COUNT <= event[EVENT_REASON] <= engine.PEG_GO


@kernel
def count_deals(games: Array, views: Array, tables: Array, n: int, counts: tuple[Array, ...]) -> None:
    totals, goes_out, hands, cribs, pegging_left, keeps, throws = counts
    game = games[0]
    for seed in range(n):
        fresh_deal(game, seed)
        finish_deal(game, views[0], tables[0])
        score = np.zeros(2, np.int64)
        for event in game["events"][: game["n_events"]]:
            role, points = event[EVENT_SEAT], event[EVENT_POINTS]
            after = min(score[role] + points, MOST_IN_DEAL - 1)
            goes_out[role, score[role] + 1 : after + 1, score[1 - role]] += 1
            score[role] = after
            if event[EVENT_REASON] == engine.SHOW_HAND:
                hands[role, points] += 1
            elif event[EVENT_REASON] == engine.SHOW_CRIB:
                cribs[points] += 1
            elif is_pegging(event):
                pegging_left[: event[EVENT_PLAYED], seed, role] += points
        totals[score[0], score[1]] += 1
        for role in range(2):
            a, b, c, d = game["kept"][role]
            keeps[role, hand_index(a, b, c, d)] += 1
            throws[role, rank_of(game["discards"][role, 0]), rank_of(game["discards"][role, 1])] += 1


@kernel
def count_pegs(games: Array, views: Array, tables: Array, n: int, pegs: Array) -> None:
    """Play every four ranks, as pone and as dealer, against the same `n` opposing hands."""
    game = games[0]
    for role, row, seed in np.ndindex(2, len(HANDS), n):
        fresh_deal(game, seed)
        taken = 1 << game["starter"]
        for card in game["dealt"][1 - role]:
            taken |= 1 << card
        spare = game["dealt"][role].copy()
        found = 0
        for rank in HANDS[row]:
            for card in range(4 * rank, 4 * rank + 4):
                if not taken >> card & 1:
                    game["dealt"][role, found], taken, found = card, taken | 1 << card, found + 1
                    break
        if found < 4:
            continue
        for i in range(6):
            card = spare[(i + seed) % 6]
            if found < 6 and not taken >> card & 1:
                game["dealt"][role, found], found = card, found + 1
        engine.discard(game, role, game["dealt"][role, 4], game["dealt"][role, 5])
        finish_deal(game, views[0], tables[0])
        for side in range(2):
            total = 0
            for event in game["events"][: game["n_events"]]:
                if is_pegging(event) and event[EVENT_SEAT] == role ^ side:
                    total += event[EVENT_POINTS]
            pegs[role, row, side, min(total, MOST_PEGGED - 1)] += 1


def typical(outcomes: Array, n: int) -> Array:
    """`n` rows of `outcomes` whose means and low tails are close to those of all the rows."""
    rng = np.random.default_rng(0)
    outcomes = outcomes[:200_000]
    moments = np.column_stack([2 * outcomes, outcomes.prod(axis=1) / 8, *(outcomes > k for k in range(9))])
    wanted, chosen = moments.mean(axis=0), rng.integers(len(outcomes), size=n)
    for step in range(20 * n):
        rest = moments[chosen].sum(axis=0) - moments[chosen[step % n]]
        candidates = np.append(rng.integers(len(outcomes), size=200), chosen[step % n])
        chosen[step % n] = candidates[(((rest + moments[candidates]) / n - wanted) ** 2).sum(axis=1).argmin()]
    return outcomes[chosen]


def take_survey(previous: dict[str, Array], deals: int, hands: int) -> dict[str, Array]:
    setup = blank_games(NO_FINISH, 1), np.zeros(1, VIEW), derive_tables(previous, WIN)
    found = {name: np.zeros(shape) for name, shape in SURVEY.items()}
    found["pegging_left"] = np.zeros((9, deals, 2), np.int8)
    count_deals(*setup, deals, tuple(found[name] for name in SURVEY if name != "pegs"))
    count_pegs(*setup, hands, found["pegs"])
    for name in ("totals", "goes_out", "hands", "cribs"):
        found[name] /= deals
    found["pegging_left"] = np.stack([typical(left.astype(float), 32) for left in found["pegging_left"]])
    # A floor keeps odd choices possible, since opponents differ.
    found["keeps"] = 0.02 + found["keeps"] / deals * HAND_WAYS.sum() / HAND_WAYS
    both_ways = found["throws"] + found["throws"].transpose(0, 2, 1)
    found["throws"] = 0.02 + both_ways / deals * 1326 / (16 - 4 * np.eye(13))
    found["pegs"] /= found["pegs"].sum(axis=-1, keepdims=True).clip(min=1)
    return {name: np.ascontiguousarray(array, np.float32) for name, array in found.items()}


def main(out: str) -> None:
    survey = {name: np.ones(shape, np.float32) for name, shape in SURVEY.items()}
    for deals, hands in ((100_000, 0), (200_000, 0), (400_000, 0), (2_000_000, 1_500)):
        survey = take_survey(survey, deals, hands)
    with open(out, "wb") as file:
        file.write(save(survey))


if __name__ == "__main__":
    main(sys.argv[1])
