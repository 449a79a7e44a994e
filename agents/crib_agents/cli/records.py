"""The commands that read lines of JSON: replay, for game records, and bot, for a match's requests."""

import sys
import zlib
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from typer import Argument

import crib_agents
from crib_agents.cli import flags
from crib_agents.cli.flags import AGENT_KINDS, option, print_json
from crib_agents.players import without_controls
from crib_env.cards import pretty, spell
from crib_env.entered import EnteredGame
from crib_env.errors import CribError
from crib_env.game import Event, Game, Result
from crib_env.record import AnyRecord, read_any


def replay(
    file: Path = Argument(help="Game records: one game a line, or one JSON list."),
    moves: bool = option("--moves", "List every card and every point scored."),
    as_json: bool = flags.JSON,
) -> None:
    """Check game records against the rules, and work out their scores."""
    if as_json:
        print_json({"games": [result._asdict() for _, _, result in read_any(file)]})
        return
    for number, record, result in read_any(file):
        names = _names(record)
        print(f"Game {number}: {_result(result, names)}")
        if isinstance(record, EnteredGame):
            print("  Entered without all its cards, so the scores are those that were noted.")
            lines = _noted(record, names) if moves else []
        else:
            lines = _played(record.replay(), names) if moves else []
        for line in lines:
            print(line)


def _names(record: AnyRecord) -> list[str]:
    """Names from a file must not be able to steer the terminal."""
    names = [without_controls(name) for name in record.players or ("seat 0", "seat 1")]
    return names if names[0] != names[1] else [f"{name} (seat {seat})" for seat, name in enumerate(names)]


def _result(game: Result, names: list[str]) -> str:
    scores = ", ".join(f"{name} {score}" for name, score in zip(names, game.scores, strict=True))
    if game.winner is None:
        return f"{scores}; unfinished."
    return f"{scores}; {names[game.winner]} wins {game.game_points} game point{'s' * (game.game_points > 1)}."


def _played(game: Game, names: list[str]) -> list[str]:
    """An event holds no hidden card, so the discards come from the deals."""
    lines, deals = [], game.deals
    for event in game.events:
        if event.kind == "deal":
            lines.append(f"  Deal {event.deal}, dealt by {names[event.seat]}")
        elif event.kind == "discard":
            deal = deals[event.deal - 1]
            thrown = deal.discards[event.seat] or ()
            kept = [card for card in deal.hands[event.seat] if card not in thrown]
            lines.append(f"{_line(replace(event, cards=thrown), names)}, keeping {pretty(kept)}")
        else:
            lines.append(_line(event, names))
    return lines


def _line(event: Event, names: list[str]) -> str:
    what = f"{event.kind.replace('_', ' ')} {pretty(event.cards)}"
    if event.kind == "play":
        what += f" ({event.count})"
    score = f"+{event.points:<3}{event.scores[0]}-{event.scores[1]}" if event.points or event.show else ""
    return f"    {names[event.seat]:<{max(map(len, names))}}  {what:<36} {score}".rstrip()


def _noted(game: EnteredGame, names: list[str]) -> list[str]:
    lines = []
    for number, deal in enumerate(game.deals, 1):
        lines.append(f"  Deal {number}, dealt by {names[deal.dealer]}")
        noted = [
            (0, "is dealt", deal.dealt),
            *((seat, "discard", deal.discards[seat]) for seat in range(2)),
            (deal.dealer, "starter", [deal.starter] if deal.starter else []),
            *((seat, "play", [card]) for seat, card in deal.plays),
            *((seat, "hand", deal.kept[seat]) for seat in (1 - deal.dealer, deal.dealer)),
        ]
        width = max(map(len, names))
        lines += [
            f"    {names[seat]:<{width}}  {what} {spell(cards)}" for seat, what, cards in noted if cards
        ]
        if deal.scores:
            lines.append(f"    The score is {deal.scores[0]}-{deal.scores[1]}")
    return lines


def bot(agent: str = Argument(help=AGENT_KINDS), trust_pickle: bool = flags.TRUST) -> None:
    """Answer bot protocol requests, one a line, until standard input ends."""
    from crib_agents.players.program import MAX_LINE, read_request, reply_for  # replay needs no agent
    from crib_env.agent import rules_for

    with closing(crib_agents.load(agent, trust_pickle=trust_pickle)) as player:
        for number, line in enumerate(iter(lambda: sys.stdin.buffer.readline(MAX_LINE + 1), b""), 1):
            if not line.strip():
                continue
            try:
                view, allowed = read_request(line, rules_for([player]))
            except CribError as error:
                raise CribError(f"Standard input, line {number}: {error}") from None
            key = zlib.crc32(view.to_core().tobytes())  # so that a position always gets the same answer
            print(reply_for(view.ask(player, key), allowed), flush=True)
