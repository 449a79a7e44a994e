"""Finding a saved game, and sitting down to it again."""

import shlex
from contextlib import suppress
from itertools import islice
from pathlib import Path

from crib_agents.ui import OPPONENT, YOU
from crib_agents.ui.match import Match, match_winner
from crib_agents.ui.opponents import BUILT_IN, DEFAULT_AGENT, Opponent
from crib_agents.ui.saves import SaveFile, newest_first
from crib_env.errors import CribError
from crib_env.game import Game


def latest_unfinished(folder: Path, among: int | None = None) -> Path | None:
    """The latest file in `folder`, or `among` its newest few, whose game or match is still to be finished."""
    for path in islice(newest_first(folder), among):
        with suppress(CribError, OSError):  # a file that is not ours must not hide those that are
            records, goal = SaveFile(path).read()
            begun = any(deal.discards[YOU] for deal in records[-1].deals)
            if (begun or goal) and not _finished([record.replay() for record in records], goal):
                return path
    return None


def resume(path: Path, opponent: Opponent | None) -> Match:
    """The match in the file at `path`, against its own opponent unless another is given."""
    file = SaveFile(path)
    records, goal = file.read()
    if _finished([record.replay() for record in records], goal):
        raise CribError(f"{path} is finished. To go over it: crib review {shlex.quote(str(path))}")
    if opponent is None:
        players = records[-1].players
        spec = players[OPPONENT] if players else DEFAULT_AGENT
        if spec not in BUILT_IN:
            raise CribError(
                f"{path} was played against {spec!r:.200}. A saved game may not load a file or run a command "
                "by itself, so name the opponent again: crib play AGENT --resume"
            )
        opponent = Opponent.load(spec)
    return Match(opponent, records, goal, file)


def farewell(match: Match) -> str:
    """Whether the match is saved, with the command that goes on with it or goes over it."""
    if match.save_problem or not match.file.written:
        return match.save_problem or "You made no move, so nothing was saved."
    path = shlex.quote(str(match.file.path))
    if _finished(match.games, match.goal):
        return f"Saved. To go over it:\ncrib review {path}"
    agent = "" if match.opponent.spec in BUILT_IN else f" {shlex.quote(match.opponent.spec)}"
    return f"Saved. To go on:\ncrib play{agent} --resume --record {path}"


def _finished(games: list[Game], goal: int | None) -> bool:
    return (games[-1].winner if goal is None else match_winner(games, goal)) is not None
