"""The course of a game. A game is one record of GAME, and a batch is an array of them.

    new_game -> DEAL -deal_cards-> DISCARD -discard x2-> CUT -turn_starter-> PLAY -lay x8-> DEAL ...

Any step that scores may end in OVER. `lay` calls the goes, and counts the show after the last card.
"""

import numpy as np

from crib_env.core.deck import NO_CARD, copies, pips, rank_of
from crib_env.core.rng import CUT_STREAM, DECK_STREAM, below, derive
from crib_env.core.scoring import (
    EMPTY_PILE,
    RANKS_THAT_FIT,
    count_points,
    fits,
    go_points,
    heels_points,
    pair_points,
    points_by_rank,
    push,
    run_points,
    show_points,
)
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import lowest_bit

NOBODY = -1
THREE_FOR_LAST_POINTS = 3
SKUNK_MARGIN, DOUBLE_SKUNK_MARGIN = 30, 60  # a skunk is a win by more than this

# Phases: what the game waits for.
DEAL, DISCARD, CUT, PLAY, OVER = range(5)

# Reasons to score. PEG_GO is also the point for the last card.
THREE_FOR_LAST, HEELS, PEG_COUNT, PEG_PAIR, PEG_RUN, PEG_GO, SHOW_HAND, SHOW_CRIB = range(8)

# Columns of the event log. EVENT_PLAYED is how many cards had been laid.
EVENT_SEAT, EVENT_REASON, EVENT_POINTS, EVENT_PLAYED = range(4)
MAX_EVENTS = 28  # heels, three for each of eight cards, and the show

# The options of the rules. Games and views both hold them.
RULE_FIELDS = [
    ("target", np.int16),
    ("three_for_last", np.bool_),
    ("game_points", np.int8, (3,)),  # for a win, a skunk and a double skunk
]

GAME = np.dtype(
    [
        ("seed", np.int64),
        ("pile", np.int64),  # the ranks of the current count, as in scoring.push
        *RULE_FIELDS,
        ("score", np.int16, (2,)),  # by seat, never above the target
        ("deals", np.int16),  # how many deals have begun
        ("phase", np.int8),
        ("winner", np.int8),  # a seat, or NOBODY
        ("cut", np.int8, (2,)),  # by seat: the cards that settled the first deal
        ("first_dealer", np.int8),
        ("dealer", np.int8),  # of the latest deal; before any, the first dealer
        ("to_play", np.int8),  # whose turn it is in the play
        ("dealt", np.int8, (2, 6)),  # by seat, sorted
        ("discards", np.int8, (2, 2)),  # by seat, sorted; NO_CARD until made
        ("kept", np.int8, (2, 4)),  # by seat, sorted; NO_CARD until the discard
        ("held", np.int8, (2, 4)),  # `kept`, with NO_CARD in place of each card laid
        ("starter", np.int8),  # drawn with the deal, and face down until `starter_up`
        ("starter_up", np.bool_),
        ("plays", np.int8, (8,)),  # this deal's cards in the order laid, then NO_CARD
        ("played_by", np.int8, (8,)),
        ("n_played", np.int8),
        ("pile_start", np.int8),  # where the current count begins in `plays`
        ("count", np.int8),
        ("n_events", np.int8),
        ("events", np.int8, (MAX_EVENTS, 4)),  # this deal's scores, in full even where they pass the target
    ],
    align=True,
)


@kernel
def new_game(game: Record, seed: int) -> None:
    """Cut for deal and give three for last, under the rules that `game` already holds."""
    key = derive(seed, CUT_STREAM)
    first = second = attempt = 0
    while rank_of(first) == rank_of(second):
        first, second = below(derive(key, attempt), 52), below(derive(key, attempt + 1), 52)
        attempt += 2
    game["seed"] = seed
    game["cut"][0], game["cut"][1] = first, second
    start_game(game, 0 if first < second else 1)


@kernel
def start_game(game: Record, first_dealer: int) -> None:
    """Start a game whose first dealer is settled."""
    start_at(game, first_dealer, 0, 0)
    if game["three_for_last"]:
        _award(game, 1 - first_dealer, THREE_FOR_LAST, THREE_FOR_LAST_POINTS)


@kernel
def start_at(game: Record, first_dealer: int, score_0: int, score_1: int) -> None:
    """Start a game from given scores, with no three for last."""
    game["score"][0], game["score"][1] = score_0, score_1
    game["first_dealer"] = game["dealer"] = first_dealer
    game["deals"] = 0
    game["winner"] = NOBODY
    game["phase"] = DEAL
    _clear_deal(game)


@kernel
def _clear_deal(game: Record) -> None:
    for seat in range(2):
        game["discards"][seat, 0] = game["discards"][seat, 1] = NO_CARD
        for i in range(6):
            game["dealt"][seat, i] = NO_CARD
        for i in range(4):
            game["kept"][seat, i] = game["held"][seat, i] = NO_CARD
    for i in range(8):
        game["plays"][i], game["played_by"][i] = NO_CARD, NOBODY
    game["starter"], game["starter_up"] = NO_CARD, False
    game["n_played"] = game["n_events"] = 0
    _reset_count(game)


@kernel
def deal_cards(game: Record) -> None:
    """Begin the next deal. Its cards depend only on the game's seed and the deal's number.

    To play given cards instead, overwrite `dealt` (sorted) and `starter` afterwards.
    """
    _clear_deal(game)
    key = derive(derive(game["seed"], DECK_STREAM), game["deals"])
    # The first three are bit sets of cards. `hand` and `other` swap after each card, so they get six each.
    drawn = hand = other = n = attempt = 0
    while n < 13:
        card = below(derive(key, attempt), 52)
        attempt += 1
        if not drawn >> card & 1:
            drawn, n = drawn | 1 << card, n + 1
            if n == 13:
                game["starter"] = card
            else:
                hand, other = other, hand | 1 << card
    for i in range(6):
        game["dealt"][0, i], game["dealt"][1, i] = lowest_bit(hand), lowest_bit(other)
        hand, other = hand & (hand - 1), other & (other - 1)  # remove the lowest card of each
    game["dealer"] = (game["first_dealer"] + game["deals"]) & 1
    game["to_play"] = 1 - game["dealer"]
    game["deals"] += 1
    game["phase"] = DISCARD


@kernel
def has_discarded(game: Record, seat: int) -> bool:
    return game["discards"][seat, 0] != NO_CARD


@kernel
def seat_to_act(game: Record) -> int:
    """Who must decide next, or NOBODY. The discards may come in either order; this names seat 0 first."""
    if game["phase"] == DISCARD:
        return 1 if has_discarded(game, 0) else 0
    return game["to_play"] if game["phase"] == PLAY else NOBODY


@kernel
def discard(game: Record, seat: int, first: int, second: int) -> None:
    """Lay two of the seat's cards in the crib."""
    game["discards"][seat, 0], game["discards"][seat, 1] = min(first, second), max(first, second)
    kept = 0  # a bit set
    for i in range(6):
        kept |= 1 << game["dealt"][seat, i]
    kept &= ~(1 << first | 1 << second)  # remove the two cards thrown
    for i in range(4):
        game["kept"][seat, i] = game["held"][seat, i] = lowest_bit(kept)
        kept &= kept - 1  # remove the lowest card
    if has_discarded(game, 1 - seat):
        game["phase"] = CUT


@kernel
def turn_starter(game: Record) -> None:
    game["starter_up"] = True
    game["phase"] = PLAY
    _award(game, game["dealer"], HEELS, heels_points(rank_of(game["starter"])))


@kernel
def can_lay(game: Record, seat: int) -> bool:
    return layable(game["held"][seat], game["count"]) != 0


@kernel
def layable(cards: Array, count: int) -> int:
    """The ranks among the first four `cards` that may be laid on `count`, as a bit set."""
    ranks = 0
    for i in range(4):
        ranks |= 1 << rank_of(cards[i])
    return ranks & RANKS_THAT_FIT[count & 31]


@kernel
def may_lay(game: Record, card: int) -> bool:
    """Whether the play is under way, and the seat on turn holds `card` and has room for it."""
    held = False
    for i in range(4):
        held |= game["held"][game["to_play"], i] == card
    return game["phase"] == PLAY and held and card != NO_CARD and fits(game["count"], rank_of(card))


@kernel
def turn_after(last: int, last_can_lay: bool, other_can_lay: bool, other_has_cards: bool) -> tuple[int, bool]:
    """The turn rule: who lays next, and whether the count ends first. `last` laid the last card.

    Players alternate, but one who cannot lay says go and the other lays on. When neither can, the count ends:
    `last` pegs `go_points`, and the other player leads to a new count, unless out of cards.
    """
    if other_can_lay:
        return 1 - last, False
    if last_can_lay:
        return last, False
    return (1 - last if other_has_cards else last), True


@kernel
def lay(game: Record, card: int) -> None:
    """Lay a legal card for the seat on turn, score it, and pass the turn to whoever can play next."""
    seat = game["to_play"]
    for i in range(4):
        game["held"][seat, i] = NO_CARD if game["held"][seat, i] == card else game["held"][seat, i]
    game["plays"][game["n_played"]], game["played_by"][game["n_played"]] = card, seat
    game["n_played"] += 1
    scores = copies(points_by_rank(game["pile"], game["count"]), rank_of(card)) > 0
    game["pile"] = push(game["pile"], rank_of(card))
    game["count"] += pips(rank_of(card))
    if scores:
        _award(game, seat, PEG_COUNT, count_points(game["count"]))
        _award(game, seat, PEG_PAIR, pair_points(game["pile"]))
        _award(game, seat, PEG_RUN, run_points(game["pile"]))

    other_has_cards = layable(game["held"][1 - seat], 0) != 0
    turn, count_ends = turn_after(seat, can_lay(game, seat), can_lay(game, 1 - seat), other_has_cards)
    if count_ends:
        _award(game, seat, PEG_GO, go_points(game["count"]))
        if game["phase"] == OVER:
            return
        _reset_count(game)
        if game["n_played"] == 8:
            _show(game)
    game["to_play"] = turn


@kernel
def _reset_count(game: Record) -> None:
    game["pile"], game["count"], game["pile_start"] = EMPTY_PILE, 0, game["n_played"]


@kernel
def hand_points(game: Record, seat: int, starter: int) -> int:
    kept = game["kept"]
    return show_points(kept[seat, 0], kept[seat, 1], kept[seat, 2], kept[seat, 3], starter, False)


@kernel
def crib_points(game: Record, starter: int) -> int:
    crib = game["discards"]
    return show_points(crib[0, 0], crib[0, 1], crib[1, 0], crib[1, 1], starter, True)


@kernel
def _show(game: Record) -> None:
    dealer, starter = game["dealer"], game["starter"]
    game["phase"] = DEAL
    _award(game, 1 - dealer, SHOW_HAND, hand_points(game, 1 - dealer, starter))
    _award(game, dealer, SHOW_HAND, hand_points(game, dealer, starter))
    _award(game, dealer, SHOW_CRIB, crib_points(game, starter))


@kernel
def _award(game: Record, seat: int, reason: int, points: int) -> None:
    """Peg and log `points`, unless the game is over. A count of the show is logged even if it is 0."""
    if game["phase"] == OVER or (points == 0 and reason < SHOW_HAND):
        return
    events, n = game["events"], game["n_events"]
    events[n, EVENT_SEAT], events[n, EVENT_REASON] = seat, reason
    events[n, EVENT_POINTS], events[n, EVENT_PLAYED] = points, game["n_played"]
    game["n_events"] += 1
    game["score"][seat] = min(game["score"][seat] + points, game["target"])
    if game["score"][seat] == game["target"]:
        game["winner"], game["phase"] = seat, OVER


@kernel
def game_points_for(game_points: Array, margin: int) -> int:
    """What a win by `margin` is worth, where `game_points` is (win, skunk, double skunk)."""
    return game_points[int(margin > SKUNK_MARGIN) + int(margin > DOUBLE_SKUNK_MARGIN)]


@kernel
def game_points_won(game: Record) -> int:
    """The winner's game points; 0 while there is no winner."""
    if game["winner"] == NOBODY:
        return 0
    return game_points_for(game["game_points"], game["target"] - game["score"][1 - game["winner"]])
