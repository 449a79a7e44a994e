"""`crib play`"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from crib_agents.cli.contest import TrustOption
from crib_agents.cli.options import OptionalSeedOption, RulesOption, parse_rules
from crib_agents.ui.match import Match
from crib_agents.ui.opponents import DEFAULT_AGENT, Opponent
from crib_agents.ui.resume import latest_unfinished, resume
from crib_agents.ui.saves import MAX_GOAL, SaveFile, games_folder
from crib_agents.ui.terminal.screen import Screen
from crib_agents.ui.terminal.table import TerminalTable
from crib_env.errors import CribError
from crib_env.game import Game
from crib_env.rules import Rules


def command(
    agent: Annotated[
        str | None, typer.Argument(metavar="AGENT", help=f"Your opponent. By default, {DEFAULT_AGENT}.")
    ] = None,
    web: Annotated[bool, typer.Option("--web", help="Play in the browser.")] = False,
    seed: OptionalSeedOption = None,
    rules: RulesOption = "standard",
    goal: Annotated[
        int | None,
        typer.Option("--match", min=1, max=MAX_GOAL, metavar="N", help="Play a match to N game points."),
    ] = None,
    count_own: Annotated[
        bool, typer.Option("--count", help="Count your own hands first, and see what you missed.")
    ] = False,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save here instead of in your data folder.")
    ] = None,
    resuming: Annotated[
        bool, typer.Option("--resume", help="Go on with your latest unfinished game, or that in --record.")
    ] = False,
    no_color: Annotated[bool, typer.Option("--no-color", help="Plain text. NO_COLOR does the same.")] = False,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="With --web: listen here instead of on 127.0.0.1.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="With --web: the port; 0 for any.")
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="With --web: only print the address.")
    ] = False,
    trust_pickle: TrustOption = False,
) -> None:
    """Play against an agent. Every game is saved as it goes."""
    if not web and (host is not None or port is not None or no_browser):
        raise CribError("--host, --port and --no-browser are for the web table. Add --web.")
    chosen_rules, screen = parse_rules(rules), Screen(colour=not no_color)
    opponent = None if agent is None else Opponent.load(agent, trust_pickle=trust_pickle)
    with ExitStack() as stack:
        if opponent:
            stack.callback(opponent.agent.close)
        if resuming:
            match = _resumed(record, opponent, chosen_rules, seed, goal)
        else:
            match = _new(record, opponent or Opponent.load(DEFAULT_AGENT), Game(chosen_rules, seed), goal)
            if record is None and latest_unfinished(games_folder(), among=1):
                screen.say(
                    ("Your last game is unfinished. To go on with it instead, add --resume.", "yellow")
                )
        if web:
            from crib_agents.ui.web.server import serve  # the terminal need not wait for FastAPI

            serve(match, host, port, count_own=count_own, open_browser=screen.interactive and not no_browser)
        else:
            TerminalTable(match, screen, count_own=count_own).run()


def _new(record: Path | None, opponent: Opponent, game: Game, goal: int | None) -> Match:
    if record is None:
        return Match.new(opponent, game, goal, SaveFile.dated(games_folder()))
    if record.exists():
        raise CribError(f"{record} exists already. Add --resume to go on with it, or name a new file.")
    match = Match.new(opponent, game, goal, SaveFile(record))
    match.save()  # find out now if it cannot be written
    return match


def _resumed(
    record: Path | None, opponent: Opponent | None, rules: Rules, seed: int | None, goal: int | None
) -> Match:
    path = record or latest_unfinished(games_folder())
    if path is None:
        raise CribError(f"There is no unfinished game in {games_folder()}. Leave out --resume to start one.")
    match = resume(path, opponent)
    agrees = {
        "--rules": rules in (Rules(), match.game.rules),
        "--seed": seed in (None, match.games[0].seed),
        "--match": goal in (None, match.goal),
    }
    for option, same in agrees.items():
        if not same:
            raise CribError(f"{path} was not begun with this {option}. Leave it out to go on with that game.")
    return match
