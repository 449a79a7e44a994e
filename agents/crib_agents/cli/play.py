"""`crib play`"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from crib_agents.analysis.analyst import Analyst, expecting
from crib_agents.cli.options import (
    AgainstOption,
    OptionalRulesOption,
    OptionalSeedOption,
    RankOption,
    TrustOption,
    rules_if_given,
)
from crib_agents.ui.match import DEFAULT_AGENT, Match, Opponent, find_sitting, remember, reminder, resume
from crib_agents.ui.saves import MAX_GOAL, SaveFile, games_folder
from crib_agents.ui.terminal import Screen
from crib_agents.ui.terminal.table import TerminalTable
from crib_env.agent import rules_for
from crib_env.errors import CribError
from crib_env.game import Game
from crib_env.rules import Rules


def command(
    agent: Annotated[
        str | None, typer.Argument(metavar="AGENT", help=f"Your opponent. By default, {DEFAULT_AGENT}.")
    ] = None,
    web: Annotated[bool, typer.Option("--web", help="Play in the browser.")] = False,
    seed: OptionalSeedOption = None,
    rules: OptionalRulesOption = None,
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
        bool, typer.Option("--resume", help="Go on with your latest game, or that in --record.")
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
    against: AgainstOption = "strong",
    rank: RankOption = "win",
    trust_pickle: TrustOption = False,
) -> None:
    """Play against an agent. Every game is saved as it goes."""
    if not web and (host is not None or port is not None or no_browser):
        raise CribError("--host, --port and --no-browser are for the web table. Add --web.")
    chosen_rules = rules_if_given(rules)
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
            _check_agreement(match, chosen_rules, seed, goal)
            remember(match)
        else:
            opponent = opponent or Opponent.load(DEFAULT_AGENT)
            match = _new(record, opponent, Game(rules_for([opponent.agent], chosen_rules), seed), goal)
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
