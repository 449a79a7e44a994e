"""A game played over the board, as one player noted it. Cards may be missing, so it holds the scores too.

Cards are as `scan_cards` returns them: "5H", "5", "X" or "XH".
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any, TypeAlias

import numpy as np

from crib_env.cards import RANKS, TEN_CARD, Cards, check_pack, count_hand, may_be, spell
from crib_env.core import scoring
from crib_env.core.engine import game_points_for
from crib_env.errors import CribError, within
from crib_env.game import Game, Result
from crib_env.rules import Rules, checked_scores
from crib_env.seat import Laid, Plays, follow_play

FORMAT = 2  # format 1 had no `dealt`

Scores: TypeAlias = tuple[int, int]  # by seat


@dataclass(frozen=True)
class EnteredDeal:
    """Seat 0 is the player who noted it. Whatever was not noted is empty, or None."""

    dealer: int
    kept: tuple[Cards, Cards] = ((), ())  # four cards, by seat
    discards: tuple[Cards, Cards] = ((), ())
    starter: str | None = None
    plays: tuple[tuple[int, str], ...] = ()  # seat and card, from the lead for as far as is known
    scores: Scores | None = None  # on the board after the deal, whatever the cards should have pegged
    dealt: Cards = ()  # the six cards of seat 0, only until its discards are noted

    def checked(self) -> "EnteredDeal":
        """The deal with each card given its fullest name, or a CribError if the deal is impossible."""
        if self.dealt and (self.kept[0] or self.discards[0] or self.plays):
            raise CribError("dealt is only for a hand whose discards are not known. Give kept instead.")
        kept, plays = list(self.kept), list(self.plays)
        for seat in range(2):
            places = [i for i, (by, _) in enumerate(plays) if by == seat]
            laid = tuple(plays[i][1] for i in places)
            if len(laid) > 4:
                raise CribError(f"One player lays {spell(laid)}, but keeps only four cards.")
            if kept[seat]:
                laid, rest = take(laid, kept[seat])
                kept[seat] = (*laid, *rest)
            elif len(laid) == 4:
                kept[seat] = laid
            for i, card in zip(places, laid, strict=True):
                plays[i] = seat, card
        deal = replace(self, kept=(kept[0], kept[1]), plays=tuple(plays))
        groups = {"the starter": [deal.starter] if deal.starter else [], "your six cards": list(deal.dealt)}
        for seat, whose in enumerate(("your", "their")):
            groups[f"{whose} hand"] = list(deal.kept[seat] or deal.laid_by(seat))
            groups[f"{whose} discards"] = list(deal.discards[seat])
            deal._followed(seat)
        check_pack(groups)
        return deal

    def laid_by(self, seat: int) -> Cards:
        return tuple(card for by, card in self.plays if by == seat)

    def played(self, seat: int) -> Plays:
        """The plays as `seat` would say them, with "me" and "opp"."""
        return tuple(("me" if by == seat else "opp", card) for by, card in self.plays)

    def pegging(self, before: Scores, target: int) -> list[Scores]:
        """The scores at the lead and after each card, until someone is out. An X makes no pair or run."""
        heels = scoring.heels_points(RANKS.find(self.starter[0])) if self.starter else 0
        found, pile = [_pegged(before, self.dealer, heels, target)], scoring.EMPTY_PILE
        for (seat, card), step in zip(self.plays, self._followed(0), strict=True):
            if target in found[-1]:
                break
            if card[0] == TEN_CARD:
                pile, points = scoring.EMPTY_PILE, scoring.count_points(step.count)
            else:
                pile = scoring.push(pile, RANKS.index(card[0]))
                points = scoring.peg_points(pile, step.count)
            if len(step.stuck) == 2:
                pile, points = scoring.EMPTY_PILE, points + scoring.go_points(step.count)
            found.append(_pegged(found[-1], seat, points, target))
        return found

    def counted(self, before: Scores, target: int) -> Scores | None:
        """The scores after the deal, if the cards are enough to count them."""
        scores, dealer = self.pegging(before, target)[-1], self.dealer
        crib = (*self.discards[0], *self.discards[1])
        for seat, cards in (1 - dealer, self.kept[1 - dealer]), (dealer, self.kept[dealer]), (dealer, crib):
            if target in scores:
                break
            if len(self.plays) < 8 or len(cards) < 4 or not self.starter:
                return None
            if any(card[0] == TEN_CARD for card in (*cards, self.starter)):
                return None
            scores = _pegged(scores, seat, count_hand(cards, self.starter, crib=cards is crib).total, target)
        return scores

    def _followed(self, seat: int) -> list[Laid]:
        held = self.kept[seat][len(self.laid_by(seat)) :]  # `checked` puts the cards laid first
        return follow_play(self.dealer == seat, held, self.played(seat))


@dataclass(frozen=True)
class EnteredGame:
    """Only the last deal may lack its scores. With `start_scores` there is no three for last."""

    rules: Rules
    first_dealer: int
    start_scores: Scores | None = None
    players: tuple[str, str] | None = None
    deals: tuple[EnteredDeal, ...] = ()

    @property
    def board(self) -> list[Scores]:
        """The scores at the start, and after each deal that has them."""
        start = Game(self.rules, 0, first_dealer=self.first_dealer, scores=self.start_scores).scores
        return [start, *(deal.scores for deal in self.deals if deal.scores)]

    @property
    def result(self) -> Result:
        scores = self.board[-1]
        if self.rules.target not in scores:
            return Result(scores, None, 0)
        worth = game_points_for(np.array(self.rules.game_points), max(scores) - min(scores))
        return Result(scores, scores.index(self.rules.target), int(worth))

    def dealer_of(self, number: int) -> int:
        """Who deals a deal, counting from 1."""
        return (self.first_dealer + number - 1) % 2

    def with_deal(self, number: int, deal: EnteredDeal) -> "EnteredGame":
        """The game with `deal`, once checked, as deal `number`. Any later deals are dropped."""
        earlier = replace(self, deals=self.deals[: number - 1])
        board, target = earlier.board, self.rules.target
        if len(board) < number or target in board[-1]:
            cause = "has no scores" if len(board) < number else "ended the game"
            raise CribError(f"Deal {number - 1} {cause}, so it must be the last.")
        if scores := deal.scores:
            before = board[-1]
            if max(scores) > target:
                raise CribError(f"scores must be at most {target}, not {scores[0]}-{scores[1]}.")
            if scores[0] < before[0] or scores[1] < before[1]:
                raise CribError(
                    f"The score was {before[0]}-{before[1]} before this deal, and cannot fall to "
                    f"{scores[0]}-{scores[1]}. Give the totals on the board, yours first."
                )
            if min(scores) == target:
                raise CribError(f"Only one player can reach {target}: the game ends there.")
        return replace(self, deals=(*earlier.deals, deal.checked()))

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "EnteredGame":
        """Read one record, and check it against the rules."""
        from crib_env.schemas import ENTERED_DEAL, ENTERED_GAME

        read = ENTERED_GAME.read(data)
        game = cls(read["rules"], read["first_dealer"], read.get("start_scores"), read.get("players"))
        if game.start_scores:
            checked_scores(game.start_scores, game.rules.target)
        for number, deal in enumerate(read["deals"], 1):
            with within(f"Deal {number}"):
                game = game.with_deal(number, EnteredDeal(game.dealer_of(number), **ENTERED_DEAL.read(deal)))
        return game

    def to_line(self) -> str:
        """The record as one line of JSON, without a line end."""
        data = {
            "kind": "entered",
            "format": FORMAT,
            "rules": self.rules.to_json(),
            "players": self.players,
            "first_dealer": self.first_dealer,
            "start_scores": self.start_scores,
            "deals": [_deal_json(deal) for deal in self.deals],
        }
        return json.dumps({key: value for key, value in data.items() if value is not None})


def take(names: Sequence[str], pool: Cards, *, suits_matter: bool = False) -> tuple[Cards, Cards]:
    """Split `pool` into the cards that `names` stand for, and the rest.

    Each card taken gets the fuller of its two names, such as "JH" for "J" and "XH".
    """
    ways = []
    for places in permutations(range(len(pool)), len(names)):
        taken = [_fuller(name, pool[i]) for name, i in zip(names, places, strict=True)]
        if all(taken):
            exact = sum(name == pool[i] for name, i in zip(names, places, strict=True))
            ways.append((exact, tuple(taken), tuple(card for i, card in enumerate(pool) if i not in places)))
    if not ways:
        raise CribError(f"The hand is {spell(pool)}, which does not hold {spell(names)}.")
    closest = [(taken, rest) for exact, taken, rest in ways if exact == max(ways)[0]]
    told = {
        tuple(sorted(taken) if suits_matter else [card[0] for card in taken]): taken for taken, _ in closest
    }
    if len(told) > 1:
        first, second, *_ = told.values()
        raise CribError(f"{spell(names)} may be {spell(first)}, or {spell(second)}. Say which.")
    return closest[0]


def _fuller(a: str, b: str) -> str:
    """One name for a card that is called both `a` and `b`; empty if no card can be."""
    if not may_be(a, b):
        return ""
    return (b[0] if a[0] == TEN_CARD else a[0]) + (a[1:] or b[1:])


def _pegged(scores: Scores, seat: int, points: int, target: int) -> Scores:
    moved = min(scores[seat] + int(points), target)
    return (moved, scores[1]) if seat == 0 else (scores[0], moved)


def _deal_json(deal: EnteredDeal) -> dict[str, Any]:
    left_out = ("dealer",) if deal.dealt else ("dealer", "dealt")
    return {key: value for key, value in vars(deal).items() if key not in left_out}
