"""The look-ahead's model of the opponent: which ranks it keeps and throws at each score, and `laying`.

The first part is a low-rank log-linear model. Every set of ranks, kept or thrown, has a vector of factors,
and so has every role and pair of needs. The exponential of their dot product is the set's *odds*: how much
likelier it is to be chosen than by chance.
"""

from collections.abc import Mapping

import numpy as np

from crib_agents.compat.laying import LEVELS, N_WEIGHTS, level
from crib_env.core.deck import HANDS, copies
from crib_env.jit import Array, Record, kernel
from crib_env.model.statistics import HAND_WAYS

PAIRS = np.array([(a, b) for a in range(13) for b in range(a, 13)])
PAIR_WAYS = np.where(PAIRS[:, 0] == PAIRS[:, 1], 6, 16)
# The number of ways to be dealt each set of ranks: those of HANDS, and then those of PAIRS.
WAYS = np.concatenate([HAND_WAYS, PAIR_WAYS]).astype(np.float64)
FLOOR = 0.004  # added to all odds, so that unusual choices stay possible

# A leading 2 is the opponent's role.
_SHAPES = {
    "keep_odds": (2, LEVELS, LEVELS, len(WAYS)),
    "spared": (2, len(PAIRS), 13),  # given the pair thrown, the chance that a card of a rank was not kept
    "laying": (N_WEIGHTS,),
}
OPPONENT_MODEL = np.dtype([(name, np.float32, shape) for name, shape in _SHAPES.items()], align=True)


def packed(arrays: Mapping[str, Array]) -> Array:
    """For kernels: an array of one OPPONENT_MODEL record."""
    model = np.zeros(1, OPPONENT_MODEL)
    model["spared"], model["laying"] = arrays["spared"], arrays["laying"]
    model["keep_odds"] = keep_odds(arrays["score_factors"], arrays["rank_factors"])
    return model


def keep_odds(by_score: Array, by_ranks: Array) -> Array:
    """The odds of every set of ranks, by [role, the level of its need, the level of the other's need]."""
    odds = np.exp((by_score.astype(np.float64) @ by_ranks.astype(np.float64)[:, None]).clip(-80, 80))
    for part in (slice(len(HANDS)), slice(len(HANDS), None)):
        odds[..., part] *= WAYS[part].sum() / (odds[..., part] @ WAYS[part])[..., None]
    return odds + FLOOR


@kernel
def keep_odds_at(role: int, need: int, other_need: int, opponent: Record) -> Array:
    """How much likelier than chance each row of HANDS is to be kept, then each of PAIRS thrown."""
    return opponent["keep_odds"][role, level(need), level(other_need)]


@kernel
def fill_throws(out: Array, odds: Array, role: int, unseen: int, laid: int, opponent: Record) -> None:
    """Set the chance that each of PAIRS was thrown, by a player who has `laid` some cards (a tally).

    The rest of their six came from the tally `unseen`.
    """
    total = 0.0
    for i in range(len(PAIRS)):
        a, b = PAIRS[i, 0], PAIRS[i, 1]
        ways = copies(unseen, a) * (copies(unseen, b) - (a == b)) / (1 + (a == b))
        out[i] = ways * odds[len(HANDS) + i]
        for rank in range(13):
            spared = opponent["spared"][role, i, rank]
            for n in range(4 - copies(unseen, rank)):
                out[i] *= 1 - spared + FLOOR if n < copies(laid, rank) else spared
        total += out[i]
    for i in range(len(PAIRS)):
        out[i] /= total
