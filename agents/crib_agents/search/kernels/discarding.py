"""What a discard is worth: every starter, and the spreads of hands, crib and pegging, through the board."""

from typing import Any

import numpy as np

from crib_agents.search.kernels.belief import fill_crib
from crib_env.core.actions import N_DISCARDS, THROWN
from crib_env.core.deck import JACK, copies, hand_index, one, rank_of, suit_of
from crib_env.core.jit import Array, Record, kernel
from crib_env.core.scoring import HEELS_POINTS, MAX_SHOW, heels_points, show_points
from crib_env.core.view import unseen_tally
from crib_env.model.board import MAX_NEED, after_pegging, after_show
from crib_env.model.discarding import STARTERS, kept_cards
from crib_env.model.statistics import MOST_PEGGED

COUNTS = MAX_SHOW + 2
TOTALS = 2 * COUNTS + MOST_PEGGED + HEELS_POINTS


@kernel
def fill_discard_values(out: Array, view: Record, model: Record, opponent: Record) -> None:
    """Replace each entry of `out` that is not NaN with the value of that discard."""
    dealing, six, unseen = int(view["dealer"]), view["hand"], unseen_tally(view)
    mine, theirs = view["target"] - view["my_score"], view["target"] - view["opp_score"]
    dealer, pone = (mine, theirs) if dealing else (theirs, mine)
    cribs, shows = np.empty(COUNTS), np.empty((2, COUNTS, 2 * COUNTS))
    # What the dealer pegs before the pone counts out matters only to a skunk. Otherwise it joins the show.
    skunks_count = model["board"][1, 0] != model["board"][MAX_NEED, 0]
    values = np.full((MOST_PEGGED + HEELS_POINTS if skunks_count else 1, TOTALS, TOTALS), np.nan)
    for option in range(N_DISCARDS):
        if np.isnan(out[option]):
            continue
        _fill_shows(shows, cribs, six, option, dealing, unseen, opponent)
        a, b, c, d = kept_cards(six, option)
        pegs = opponent["pegs"][dealing, hand_index(a, b, c, d)]
        value: Any = 0.0
        for jack, pone_show, dealer_show in np.ndindex(shows.shape):
            chance = shows[jack, pone_show, dealer_show]
            if chance == 0:
                continue
            heels, total = jack * HEELS_POINTS, 0.0
            for pone_pegs, dealer_pegs in np.ndindex(MOST_PEGGED, MOST_PEGGED):
                if heels + dealer_pegs >= dealer:
                    needs = (
                        after_pegging(dealer - heels, pone, pone_pegs, dealer_pegs)
                        if heels < dealer
                        else (0, pone)
                    )
                    end = after_show(model["board"], needs[0], needs[1], 0, 0)
                else:
                    early = (heels + dealer_pegs) * skunks_count
                    p, q = pone_pegs + pone_show, heels + dealer_pegs + dealer_show - early
                    end = values[early, p, q]
                    if np.isnan(end):
                        end = _after_deal(model["board"], dealer - early, pone, p, q, dealing, model["hands"])
                        values[early, p, q] = end
                total += pegs[dealing, pone_pegs] * pegs[1 - dealing, dealer_pegs] * end
            value += chance * total
        out[option] = value if dealing else 1 - value


@kernel
def _fill_shows(
    shows: Array, cribs: Array, six: Array, option: int, dealing: int, unseen: int, opponent: Record
) -> None:
    """The joint chance of [heels, the pone's show, the dealer's show], without the opponent's hand."""
    a, b, c, d = kept_cards(six, option)
    x, y = six[THROWN[option, 0]], six[THROWN[option, 1]]
    shows[:] = 0
    for rank in range(13):
        if not copies(unseen, rank):
            continue
        nobs = 0.0
        for card in (x, y):
            nobs += (rank_of(card) == JACK and 4 * rank + suit_of(card) not in six) / copies(unseen, rank)
        fill_crib(
            cribs, rank_of(x), rank_of(y), rank, unseen - one(rank), nobs, opponent["throws"][1 - dealing]
        )
        jack = int(heels_points(rank) > 0)
        for starter in range(4 * rank, 4 * rank + 4):
            if starter not in six:
                hand = show_points(a, b, c, d, starter, False)
                for crib in range(COUNTS):
                    shows[jack, hand * (1 - dealing), hand * dealing + crib] += cribs[crib] / STARTERS


@kernel
def _after_deal(
    board: Array, dealer: int, pone: int, pone_gets: int, dealer_gets: int, dealing: int, hands: Array
) -> float:
    """The dealer's value with the opponent's hand added to these totals, unless the dealer pegs out."""
    value = 0.0
    for hand in range(MAX_SHOW + 1):
        p, d = pone_gets + hand * dealing, dealer_gets + hand * (1 - dealing)
        value += hands[1 - dealing, hand] * after_show(board, dealer, pone, p, d)
    return value
