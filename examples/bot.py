"""A whole bot. Try it: crib evaluate examples/bot.py:Bot random greedy"""

from itertools import combinations

from crib_env import CardAgent, SeatView, count_hand


class Bot(CardAgent):
    def discard(self, view: SeatView) -> set[str]:
        """Keep the four cards that count most with the likeliest starter: one worth ten."""
        starter = next(rank + suit for rank in "KQ" for suit in "CDHS" if rank + suit not in view.hand)
        kept = max(combinations(view.hand, 4), key=lambda four: count_hand(four, starter).total)
        return set(view.hand) - set(kept)

    def play(self, view: SeatView) -> str:
        """Pair the last card if possible, or else lay the highest that fits."""
        pairs = [card for card in view.legal if view.pile and card[0] == view.pile[-1][0]]
        return (pairs or view.legal)[-1]
