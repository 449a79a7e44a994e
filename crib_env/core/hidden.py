"""Games that agree with what one seat knows. Sets of cards are bit sets here: card c is bit c."""

from crib_env.core.deck import NO_CARD
from crib_env.core.engine import DISCARD, PLAY, has_discarded, start_at
from crib_env.core.rng import below, derive
from crib_env.core.scoring import MAX_COUNT
from crib_env.core.view import fill_view, is_discarding, opp_go_room, pile_of
from crib_env.jit import Array, Record, kernel
from crib_env.jit.intrinsics import lowest_bit

PACK = (1 << 52) - 1


@kernel
def card_set(cards: Array) -> int:
    found = 0
    for i in range(len(cards)):
        if cards[i] != NO_CARD:
            found |= 1 << cards[i]
    return found


@kernel
def size_of(cards: int) -> int:
    size = 0
    while cards:
        cards, size = cards & (cards - 1), size + 1  # without its lowest card
    return size


@kernel
def write_cards(places: Array, cards: int) -> None:
    """List a set in order, and fill the places left over with NO_CARD."""
    for i in range(len(places)):
        places[i] = lowest_bit(cards) if cards else NO_CARD
        cards &= cards - 1


@kernel
def cards_up_to(pips: int) -> int:
    """The set of cards that count `pips` or less."""
    return PACK if pips >= 10 else (1 << 4 * pips) - 1  # the first 4 * pips cards of the pack


@kernel
def draw_cards(pool: int, n: int, key: int) -> int:
    """A set of `n` cards drawn evenly from `pool`, which must have that many."""
    drawn = attempt = 0
    while n > 0:
        card = 1 << below(derive(key, attempt), 52)
        attempt += 1
        if card & pool & ~drawn:
            drawn, n = drawn | card, n - 1
    return drawn


@kernel
def laid_by(view: Record, mine: bool) -> int:
    """The set of cards that the viewer, or else the opponent, has laid."""
    laid = 0
    for i in range(view["n_played"]):
        if bool(view["mine"][i]) == mine:
            laid |= 1 << view["plays"][i]
    return laid


@kernel
def unseen_cards(view: Record) -> int:
    seen = card_set(view["hand"]) | card_set(view["discards"]) | card_set(view["plays"])
    if view["starter"] != NO_CARD:
        seen |= 1 << view["starter"]
    return PACK & ~seen


@kernel
def give_cards(game: Record, seat: int, held: int, laid: int, thrown: int) -> None:
    """Set a seat's six cards. Before its discard, all of them are `held`."""
    kept = held | laid if thrown else 0
    write_cards(game["dealt"][seat], held | laid | thrown)
    write_cards(game["discards"][seat], thrown)
    write_cards(game["kept"][seat], kept)
    for i in range(4):
        card = game["kept"][seat, i]
        game["held"][seat, i] = card if card != NO_CARD and held >> card & 1 else NO_CARD


@kernel
def set_up(game: Record, view: Record, on_turn: bool) -> None:
    """Make `game` the position of `view`, with the viewer in seat 0. Seat 1 has no cards until `redraw`."""
    game["target"], game["three_for_last"] = view["target"], view["three_for_last"]
    for i in range(3):
        game["game_points"][i] = view["game_points"][i]
    start_at(game, 0 if view["dealer"] else 1, view["my_score"], view["opp_score"])
    give_cards(game, 0, card_set(view["hand"]), laid_by(view, True), card_set(view["discards"]))
    game["deals"], game["phase"], game["to_play"] = 1, DISCARD, 1 - game["dealer"]
    if view["starter"] != NO_CARD and not is_discarding(view):
        game["phase"], game["to_play"] = PLAY, 0 if on_turn else 1
        game["starter"], game["starter_up"] = view["starter"], True
        for i in range(view["n_played"]):
            game["plays"][i], game["played_by"][i] = view["plays"][i], 1 - view["mine"][i]
        game["n_played"], game["pile_start"] = view["n_played"], view["pile_start"]
        game["pile"], game["count"] = pile_of(view), view["count"]


@kernel
def redraw(game: Record, seat: int, view: Record, key: int) -> bool:
    """Draw afresh the other seat's hidden cards and a starter that is face down. `view` is scratch space.

    Every way to place them that agrees with the seat's view is equally likely. The result is False if there
    is none, which cannot happen in a game that was really played.
    """
    fill_view(view, game, seat)
    unseen, laid = unseen_cards(view), laid_by(view, False)
    thrown = game["starter_up"] or has_discarded(game, 1 - seat)
    n_held = (4 if thrown else 6) - size_of(laid)

    # A seat that is on turn can lay a card, and one that has said go holds none that would have fitted.
    needed = PACK
    if game["phase"] == PLAY and game["to_play"] != seat:
        needed = cards_up_to(MAX_COUNT - game["count"])
        if view["n_played"] > view["pile_start"] and view["mine"][view["n_played"] - 1]:
            view["n_played"] -= 1  # `opp_go_room` would take the viewer's last card for a sign of a go
        if n_held == 0:
            return False
    pool = unseen & ~cards_up_to(opp_go_room(view))
    if size_of(pool) < n_held or (n_held > 0 and not pool & needed):
        return False

    held, attempt = 0, 2
    while n_held > 0 and not held & needed:
        held, attempt = draw_cards(pool, n_held, derive(key, attempt)), attempt + 1
    crib = draw_cards(unseen & ~held, 2 if thrown else 0, derive(key, 0))
    give_cards(game, 1 - seat, held, laid, crib)
    if not game["starter_up"]:
        game["starter"] = lowest_bit(draw_cards(unseen & ~held & ~crib, 1, derive(key, 1)))
    return True
