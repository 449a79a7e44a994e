"""`crib enter`"""

import shlex
import sys
from contextlib import nullcontext, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from crib_agents.analysis.entry import Entry
from crib_agents.cli.options import JsonOption, OptionalRulesOption, parse_rules, print_json
from crib_agents.ui.saves import ENTERED, SaveFile, games_folder, newest_first
from crib_agents.ui.terminal import Screen
from crib_agents.ui.terminal.table import Scorer
from crib_env.entered import EnteredGame
from crib_env.errors import CribError
from crib_env.record import AnyRecord, GameRecord, result_of
from crib_env.rules import Rules


def command(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="Save here instead of in your data folder.")
    ] = None,
    rules: OptionalRulesOption = None,
    opponent: Annotated[str | None, typer.Option(metavar="NAME", help="Whom you played.")] = None,
    resuming: Annotated[
        bool,
        typer.Option("--resume", help="Go on with FILE, or your latest entry: its last game, or another."),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Take down a game that you played over the board, for crib review. Give only what you saw."""
    chosen = None if rules is None else parse_rules(rules)
    entry, earlier = Entry.new(chosen or Rules(), opponent or "opponent"), list[AnyRecord]()
    if resuming:
        saved = SaveFile(file or _latest())
        earlier, entry = _resumed(saved, chosen, opponent)
    elif file and file.exists():
        raise CribError(f"{file} exists already. Add --resume to go on with it, or name a new file.")
    else:
        saved = SaveFile(file) if file else SaveFile.dated(games_folder(), ENTERED)
    with redirect_stdout(sys.stderr) if as_json else nullcontext():
        scorer = Scorer(Screen(), saved, earlier, entry)
        scorer.run()
        if scorer.records:
            saved.write(scorer.records, None)  # if a write failed on the way, fail now
        scorer.screen.verbatim(_farewell(scorer))
    if as_json:
        games = [result_of(record)._asdict() for record in scorer.records]
        print_json({"file": str(saved.path) if saved.written else None, "games": games})


def _latest() -> Path:
    path = next((path for path in newest_first(games_folder()) if ENTERED in path.stem), None)
    if path is None:
        raise CribError(f"There is no entered game in {games_folder()}. Name a file, or leave out --resume.")
    return path


def _resumed(file: SaveFile, rules: Rules | None, opponent: str | None) -> tuple[list[AnyRecord], Entry]:
    """The games to keep as they are, and the one to ask about. What is None stays as it last was."""
    *earlier, last = file.read_any()
    finished = result_of(last).winner is not None
    if isinstance(last, GameRecord) and (last.seed is not None or not finished):
        raise CribError(f"{file.path} was not made by crib enter. Name a new file, and leave out --resume.")
    you, them = last.players or ("you", "opponent")
    if isinstance(last, EnteredGame) and not finished:
        if rules not in (None, last.rules):
            raise CribError(f"{file.path} was not begun with this --rules. Leave it out to go on.")
        return earlier, Entry.resumed(replace(last, players=(you, opponent)) if opponent else last)
    return [*earlier, last], Entry.new(rules or last.rules, opponent or them)


def _farewell(scorer: Scorer) -> str:
    if not scorer.file.written:
        return "You entered nothing, so nothing was saved."
    path = shlex.quote(str(scorer.file.path))
    go_on = "" if scorer.entry.step in ("dealer", "over") else f"To go on:\ncrib enter --resume {path}\n"
    return f"Saved. {go_on}To go over it:\ncrib review {path}"
