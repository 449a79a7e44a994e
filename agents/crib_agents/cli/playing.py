"""The commands that follow a game as it is played: play and enter."""

import shlex
import sys
from contextlib import ExitStack, nullcontext, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crib_agents.analysis.analyst import Analyst, expecting
from crib_agents.analysis.entry import Entry
from crib_agents.cli import flags
from crib_agents.cli.flags import print_json
from crib_agents.ui.match import DEFAULT_AGENT, Match, Opponent, find_sitting, remember, reminder, resume
from crib_agents.ui.saves import ENTERED, MAX_GOAL, SaveFile, games_folder, newest_first
from crib_agents.ui.terminal import Screen
from crib_agents.ui.terminal.table import Scorer, TerminalTable
from crib_env.agent import rules_for
from crib_env.entered import EnteredGame
from crib_env.errors import CribError
from crib_env.game import Game
from crib_env.record import AnyRecord, GameRecord, result_of
from crib_env.rules import Rules


def play(
    agent: Annotated[
        str | None, Argument(metavar="AGENT", help=f"Your opponent. By default, {DEFAULT_AGENT}.")
    ] = None,
    web: Annotated[bool, Option("--web", help="Play in the browser.")] = False,
    seed: flags.OptionalSeed = None,
    rules: flags.RulesFlag = None,
    goal: Annotated[
        int | None, Option("--match", min=1, max=MAX_GOAL, metavar="N", help="Play a match to N game points.")
    ] = None,
    count_own: Annotated[
        bool, Option("--count", help="Count your own hands first, and see what you missed.")
    ] = False,
    record: Annotated[
        Path | None, Option(metavar="FILE", help="Save here instead of in your data folder.")
    ] = None,
    resuming: Annotated[
        bool, Option("--resume", help="Go on with your latest game, or that in --record.")
    ] = False,
    no_color: Annotated[bool, Option("--no-color", help="Plain text. NO_COLOR does the same.")] = False,
    host: Annotated[
        str | None, Option(metavar="ADDRESS", help="With --web: listen here instead of on 127.0.0.1.")
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="With --web: the port; 0 for any.")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="With --web: only print the address.")] = False,
    against: flags.Against = "strong",
    rank: flags.Rank = "win",
    trust_pickle: flags.Trust = False,
) -> None:
    """Play against an agent. Every game is saved as it goes."""
    if not web and (host is not None or port is not None or no_browser):
        raise CribError("--host, --port and --no-browser are for the web table. Add --web.")
    screen = Screen(colour=not no_color)
    options = _to_repeat(web=web, host=host, port=port, no_browser=no_browser, count=count_own)
    options += _to_repeat(no_color=no_color, trust_pickle=trust_pickle)
    options += _to_repeat(against=against != "strong" and against, rank=rank != "win" and rank)
    with ExitStack() as stack:
        analyst = Analyst.of_games(stack.enter_context(expecting(against, trust_pickle=trust_pickle)), rank)
        opponent = None if agent is None else Opponent.load(agent, trust_pickle=trust_pickle)
        if opponent:
            stack.callback(opponent.agent.close)
        if resuming:
            # The page may have been left in the last show, when the saved game is already over.
            path, notes = (record, []) if record else find_sitting(games_folder(), options, even_finished=web)
            match = resume(path, opponent, even_finished=web)
            _check_agreement(match, rules, seed, goal)
            remember(match)
        else:
            opponent = opponent or Opponent.load(DEFAULT_AGENT)
            match = _new(record, opponent, Game(rules_for([opponent.agent], rules), seed), goal)
            notes = [] if record else reminder(games_folder(), options)
        for note in (*notes, *match.notes):
            screen.verbatim(note)
        if web:
            from crib_agents.ui.web import serve  # the terminal need not wait for FastAPI

            open_browser = screen.interactive and not no_browser
            serve(match, host, port, options, analyst, count_own=count_own, open_browser=open_browser)
        else:
            TerminalTable(match, screen, options, analyst, count_own=count_own).run()


def _to_repeat(**given: str | int | None) -> list[str]:
    """Options as they are typed."""
    words = []
    for name, value in given.items():
        if value is not None and value is not False:
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return words


def _new(record: Path | None, opponent: Opponent, game: Game, goal: int | None) -> Match:
    if record is None:
        return Match.new(opponent, game, goal, SaveFile.dated(games_folder()))
    if record.exists():
        raise CribError(f"{record} exists already. Add --resume to go on with it, or name a new file.")
    match = Match.new(opponent, game, goal, SaveFile(record))
    match.save()  # find out now if it cannot be written
    return match


def _check_agreement(match: Match, rules: Rules | None, seed: int | None, goal: int | None) -> None:
    agrees = {
        "--rules": rules in (None, match.game.rules),
        "--seed": seed in (None, match.games[0].seed),
        "--match": goal in (None, match.goal),
    }
    for option, same in agrees.items():
        if not same:
            raise CribError(
                f"{match.file.path} was not begun with this {option}. Leave it out to go on with that game."
            )


def enter(
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="Save here instead of in your data folder.")
    ] = None,
    rules: flags.RulesFlag = None,
    opponent: Annotated[str | None, Option(metavar="NAME", help="Whom you played.")] = None,
    resuming: Annotated[
        bool, Option("--resume", help="Go on with FILE, or your latest entry: its last game, or another.")
    ] = False,
    as_json: flags.Json = False,
) -> None:
    """Take down a game that you played over the board, for crib review. Give only what you saw."""
    entry, earlier = Entry.new(rules or Rules(), opponent or "opponent"), list[AnyRecord]()
    if resuming:
        saved = SaveFile(file or _latest())
        earlier, entry = _resumed(saved, rules, opponent)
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
