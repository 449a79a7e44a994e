"""Taking down a game played over the board. Each answer makes a new `Entry`, and a `Scorer` asks."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from crib_agents.analysis.notation import parse_played, parse_score, read_cards, who_laid
from crib_agents.ui.saves import SaveFile
from crib_agents.ui.terminal import Screen
from crib_env.cards import Cards, check_pack, spell, spell_play
from crib_env.entered import EnteredDeal, EnteredGame, Scores, take
from crib_env.errors import CribError
from crib_env.game import Deal
from crib_env.record import AnyRecord, GameRecord
from crib_env.rules import MAX_TARGET, Rules

Step: TypeAlias = Literal[
    "dealer", "hand", "discards", "starter", "play", "their hand", "crib", "score", "over"
]

_DEALERS = {
    **dict.fromkeys(("me", "i", "i did", "mine", "yes", "y"), 0),
    **dict.fromkeys(("opp", "opponent", "they", "them", "he", "him", "she", "her", "no", "n"), 1),
}
_PROMPTS: dict[Step, str] = {
    "dealer": "Who dealt first, me or opp?",
    "hand": "Your six cards",
    "discards": "Your discards",
    "starter": "The starter",
    "play": "The play",
    "their hand": "Their hand",
    "crib": "Their discards, or the whole crib",
    "score": "The score now, yours first",
}

HELP = (
    "Type cards as 5H, 10d or J♠, by rank alone, or as x for any ten-card. The play is every card in the "
    'order laid, on one line or several: "4 K 3 5 8 go 2 7 5". What you put in brackets is a note, as in '
    '"9 9 (18-2)". Press Enter for anything that you do not know, or to take the score that is offered. '
    "You can also type undo, help or quit."
)


@dataclass(frozen=True)
class Entry:
    """A game so far, and the next question. An empty answer means "not known"."""

    game: EnteredGame
    step: Step = "dealer"
    play: tuple[str, ...] = ()  # the lines typed so far

    @classmethod
    def new(cls, rules: Rules, opponent: str) -> "Entry":
        return cls(EnteredGame(rules, 0, players=("you", opponent)))

    @classmethod
    def resumed(cls, game: EnteredGame) -> "Entry":
        """Go on with the question that follows the last answer that was saved."""
        if not game.deals or game.deals[-1].scores:
            return cls(game)._next_deal()
        deal = game.deals[-1]
        entry = cls(game, play=tuple(f"{who} {card}" for who, card in deal.played(0)))
        if deal.discards[1]:
            return replace(entry, step="score")
        # Their hand is also known once they have laid it all, and then the play may still go on.
        if len(deal.plays) == 8 or len(deal.kept[1]) > len(deal.laid_by(1)):
            return entry._to_the_show()
        if deal.starter or deal.plays:
            return replace(entry, step="play")._unless_out()
        return replace(entry, step="starter" if deal.discards[0] else "discards")

    def next_game(self) -> "Entry":
        return Entry.new(self.game.rules, self.opponent)

    @property
    def opponent(self) -> str:
        return self.game.players[1] if self.game.players else "opponent"

    @property
    def number(self) -> int:
        """Of the deal being entered."""
        return len(self.game.board)

    @property
    def deal(self) -> EnteredDeal:
        deals = self.game.deals[self.number - 1 :]
        return deals[0] if deals else EnteredDeal(self.game.dealer_of(self.number))

    @property
    def counted(self) -> Scores | None:
        """What the cards given make the score after this deal."""
        return self.deal.counted(self.game.board[-1], self.game.rules.target)

    @property
    def lacks_suits(self) -> bool:
        deal = self.deal
        return any(
            len(card) == 1 for cards in (*deal.kept, *deal.discards, [deal.starter or ""]) for card in cards
        )

    @property
    def prompt(self) -> str:
        if self.step == "score" and (counted := self.counted):
            return f"{_PROMPTS['score']} [{counted[0]}-{counted[1]}]"
        return "The play goes on" if self.step == "play" and self.play else _PROMPTS[self.step]

    def answer(self, text: str) -> "Entry":
        """What follows from `text`, or a CribError that says what is wrong with it."""
        deal, text = self.deal, text.strip()
        match self.step:
            case "dealer":
                return self._first_dealer(text)
            case "hand":
                return self._hand(read_cards(text, None, "your hand"))
            case "discards":
                return self._discards(text)
            case "starter":
                [starter] = _cards_if_any(text, 1, "the starter") or [None]
                return self._with(replace(deal, starter=starter), "play")._unless_out()
            case "play":
                return self._play(text) if text else self._to_the_show()
            case "their hand":
                kept = _cards_if_any(text, 4, "their hand")
                return self._with(replace(deal, kept=(deal.kept[0], kept)), "crib" if kept else "score")
            case "crib":
                return self._crib(read_cards(text, None, "the crib"))
        return self._with(replace(deal, scores=self._scores(text)), "score")._next_deal()

    def _first_dealer(self, text: str) -> "Entry":
        dealer, start = _DEALERS.get(text.lower()), None
        if text.lower() == self.opponent.lower():
            dealer = 1
        if "*" in text:
            mine, theirs, deals = parse_score(text, self.game.rules)
            dealer, start = int(not deals), (mine, theirs) if mine or theirs else None
        if dealer is None:
            raise CribError(
                "Type me or opp. To begin part way through a game, give the score, yours first, with a star "
                "on the dealer's: 72-66*."
            )
        return Entry(replace(self.game, first_dealer=dealer, start_scores=start), "hand")

    def _hand(self, cards: Cards) -> "Entry":
        check_pack({"your hand": cards})
        if len(cards) == 6:
            return self._with(replace(self.deal, dealt=cards), "discards")
        if len(cards) == 4:
            return self._with(replace(self.deal, kept=(cards, ())), "discards")
        if cards:
            raise CribError(f"That is {len(cards)} cards. Give the six dealt, or the four that you kept.")
        return replace(self, step="score")

    def _discards(self, text: str) -> "Entry":
        deal = self.deal
        if deal.dealt:
            thrown, kept = take(read_cards(text, 2, "your discards"), deal.dealt, suits_matter=True)
        else:
            thrown, kept = _cards_if_any(text, 2, "your discards"), deal.kept[0]
        return self._with(replace(deal, dealt=(), kept=(kept, ()), discards=(thrown, ())), "starter")

    def _play(self, text: str) -> "Entry":
        deal, play = self.deal, (*self.play, text)
        plays = who_laid(parse_played(*play), dealer=deal.dealer == 0, kept=deal.kept[0] or None)
        deal = replace(deal, plays=tuple((int(who == "opp"), card) for who, card in plays))
        entry = replace(self._with(deal, "play"), play=play)
        return entry._to_the_show() if len(plays) == 8 else entry._unless_out()

    def _unless_out(self) -> "Entry":
        return replace(self, step="score") if self.counted else self

    def _to_the_show(self) -> "Entry":
        return replace(self, step="crib" if self.deal.kept[1] else "their hand")

    def _crib(self, cards: Cards) -> "Entry":
        deal = self.deal
        mine = deal.discards[0]
        if len(cards) == 4 and mine:
            try:
                mine, cards = take(mine, cards, suits_matter=True)
            except CribError:
                raise CribError(f"Cannot tell which are your {spell(mine)}. Give only their two.") from None
        if len(cards) not in (0, 2):
            raise CribError("Give the two cards that they threw, or press Enter if you do not know them.")
        return self._with(replace(deal, discards=(mine, cards)), "score")

    def _scores(self, text: str) -> Scores:
        if not text and (counted := self.counted):
            return counted
        rules = self.game.rules
        try:
            mine, theirs, _ = parse_score(text, replace(rules, target=MAX_TARGET))
        except CribError:
            raise CribError(
                "Give the score on the board after this deal, yours first, as in 23-18."
            ) from None
        return min(mine, rules.target), min(theirs, rules.target)

    def _with(self, deal: EnteredDeal, step: Step) -> "Entry":
        return replace(self, game=self.game.with_deal(self.number, deal), step=step)

    def _next_deal(self) -> "Entry":
        return Entry(self.game, "hand" if self.game.result.winner is None else "over")


def _cards_if_any(text: str, count: int, what: str) -> Cards:
    return read_cards(text, None, what) and read_cards(text, count, what)


def fullest_record(game: EnteredGame) -> GameRecord | EnteredGame:
    """An ordinary record, if the game is finished, every card is known, and the pegs agree with the cards."""
    if game.result.winner is None:
        return game
    with suppress(CribError):  # which a card that is missing, or lacks its suit, will cause
        deals = tuple(
            Deal(
                ((*deal.kept[0], *deal.discards[0]), (*deal.kept[1], *deal.discards[1])),
                deal.discards,
                deal.starter,
                tuple(card for _, card in deal.plays),
            )
            for deal in game.deals
        )
        record = GameRecord(game.rules, game.first_dealer, deals, game.start_scores, players=game.players)
        after = {event.deal: event.scores for event in record.replay().events if event.deal}
        if list(after.values()) == game.board[1:]:
            return record
    return game


class Scorer:
    """Takes down games: it asks the questions of an `Entry`, and saves `file` after each answer."""

    def __init__(self, screen: Screen, file: SaveFile, earlier: list[AnyRecord], entry: Entry) -> None:
        self.screen, self.file = screen, file
        self._history = [(earlier, entry)]

    @property
    def entry(self) -> Entry:
        return self._history[-1][1]

    @property
    def records(self) -> list[AnyRecord]:
        earlier, entry = self._history[-1]
        return earlier if entry.step == "dealer" else [*earlier, fullest_record(entry.game)]

    def run(self) -> None:
        """Ask until the input ends or the person leaves."""
        self.screen.say((HELP, "dim"))
        self._introduce(resumed=True)
        try:
            while True:
                over = self.entry.step == "over"
                typed = self.screen.ask("Type next, undo or quit" if over else self.entry.prompt)
                if typed.lower() in ("quit", "exit") or (over and typed.lower() in ("", "q")):
                    return
                try:
                    self._take(typed)
                except CribError as error:
                    self.screen.say((str(error), "yellow"))
        except (EOFError, KeyboardInterrupt):
            self.screen.say()

    def _take(self, typed: str) -> None:
        word, (earlier, entry) = typed.lower(), self._history[-1]
        if word in ("help", "?"):
            return self.screen.say(HELP)
        if word in ("undo", "u", "back"):
            if len(self._history) == 1:
                raise CribError("There is nothing to undo.")
            self._history.pop()
        elif entry.step != "over":
            self._history.append((earlier, entry.answer(typed)))
        elif word in ("next", "n"):
            self._history.append((self.records, entry.next_game()))
        self._introduce(resumed=word in ("undo", "u", "back"))
        if self.records or self.file.written:
            self.file.write(self.records or [entry.game], None)

    def _introduce(self, *, resumed: bool) -> None:
        """Say where the game stands, as far as that helps with the next question."""
        entry, screen = self.entry, self.screen
        mine, theirs = entry.game.board[-1]
        if entry.step == "over":
            outcome = "You win" if entry.game.result.winner == 0 else "You lose"
            screen.say((f"{outcome}, {mine} to {theirs}.", "bold"))
        elif entry.step == "hand" or (resumed and entry.step != "dealer"):
            dealer = "they" if entry.deal.dealer else "you"
            screen.heading(f"Deal {entry.number}: {dealer} deal, at {mine}-{theirs}")
        if resumed and entry.step == "discards":
            screen.say((f"Your cards: {spell(entry.deal.dealt or entry.deal.kept[0])}.", "dim"))
        if entry.step in ("play", "their hand", "crib") and entry.deal.plays:
            screen.say((f"Played: {spell_play(entry.deal.played(0))}.", "dim"))
        if entry.step == "score" and entry.counted and entry.lacks_suits:
            check = "Cards without suits count no flush or nobs, so check this against the board."
            screen.say((check, "dim"))
