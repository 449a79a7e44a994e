"""The commands for people who play: play, enter, advise, review and chart."""

import shlex
import sys
from collections.abc import Callable
from contextlib import ExitStack, nullcontext, redirect_stdout
from dataclasses import replace
from pathlib import Path

from typer import Argument, Context

import crib_agents
from crib_agents.analysis.analyst import KINDS, Analyst, expecting
from crib_agents.analysis.charts import ChartBasis, Grids, Leads, board_chart, crib_chart, lead_chart
from crib_agents.analysis.game_review import GameReview
from crib_agents.analysis.notation import parse_score
from crib_agents.cli import flags
from crib_agents.cli.flags import keywords, option, print_json, whole
from crib_agents.players import without_controls
from crib_agents.rollouts import MOST_SAMPLES
from crib_agents.ui import DEFAULT_AGENT
from crib_agents.ui.match import Match, Opponent, resume
from crib_agents.ui.reasons import omissions, situation
from crib_agents.ui.saves import (
    ENTERED,
    MAX_GOAL,
    SaveFile,
    find_sitting,
    games_folder,
    latest_played,
    newest_first,
    reminder,
)
from crib_agents.ui.terminal import Screen
from crib_agents.ui.terminal.entering import Entry, Scorer
from crib_agents.ui.terminal.reports import (
    GAMES_HEADER,
    print_advice,
    print_chart,
    print_game_line,
    print_review,
    print_totals,
)
from crib_agents.ui.terminal.table import TerminalTable
from crib_agents.ui.words import short_name, title
from crib_env.agent import rules_for
from crib_env.entered import EnteredGame
from crib_env.errors import CribError, unknown
from crib_env.files import FileKind
from crib_env.game import Game
from crib_env.record import AnyRecord, GameRecord, read_any, result_of
from crib_env.rules import Rules

FORMS = (".png", ".svg", ".pdf")
# How Matplotlib begins each form, and then our title. A paper that includes a chart may hold that too.
CHART = FileKind("a chart", rb"(\x89PNG|<\?xml|%PDF-1\.\d\n%\xac\xdc).*cribbage-rl chart")

AGAINST = option(
    "--against strong|ordinary|AGENT",
    "The opponent that the figures expect. For any but strong, the best move is the best response.",
    "strong",
)
RANK_BY = option("--rank win|points", "What the figures play for: the win, or game points.", "win")
SAMPLES = option(
    "--samples N", "Roll moves out on N hands, in place of the usual number.", parser=whole(1, MOST_SAMPLES)
)


def play(
    agent: str | None = Argument(None, metavar="AGENT", help=f"Your opponent. By default, {DEFAULT_AGENT}."),
    web: bool = option("--web", "Play in the browser."),
    seed: int | None = flags.seed(None),
    rules: Rules | None = flags.RULES,
    goal: int | None = option("--match N", "Play a match to N game points.", min=1, max=MAX_GOAL),
    count_own: bool = option("--count", "Count your own hands first, and see what you missed."),
    record: Path | None = option("--record FILE", "Save here instead of in your data folder."),
    resuming: bool = option("--resume", "Go on with your latest game, or that in --record."),
    no_color: bool = option("--no-color", "Plain text. NO_COLOR does the same."),
    host: str | None = option("--host ADDRESS", "With --web: listen here instead of on 127.0.0.1."),
    port: int | None = option("--port N", "With --web: the port; 0 for any.", min=0, max=65535),
    no_browser: bool = option("--no-browser", "With --web: only print the address."),
    against: str = AGAINST,
    rank: str = RANK_BY,
    trust_pickle: bool = flags.TRUST,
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
            match.remember()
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
    for flag, same in agrees.items():
        if not same:
            raise CribError(
                f"{match.file.path} was not begun with this {flag}. Leave it out to go on with that game."
            )


def enter(
    file: Path | None = Argument(None, metavar="FILE", help="Save here instead of in your data folder."),
    rules: Rules | None = flags.RULES,
    opponent: str | None = option("--opponent NAME", "Whom you played."),
    resuming: bool = option("--resume", "Go on with FILE, or your latest entry: its last game, or another."),
    as_json: bool = flags.JSON,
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
    *earlier, last = (record for _, record, _ in file.read(read_any))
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


def advise(
    context: Context,
    cards: list[str] = Argument(help="The six cards dealt; or in the play, the cards that you still hold."),
    dealer: bool = option("--dealer", "The crib is yours."),
    pone: bool = option("--pone", "The crib is the opponent's."),
    score: str = option("--score MINE:THEIRS", "The score now.", "0:0"),
    played: str | None = option("--played CARDS", "In the play: every card laid in this deal, in order."),
    starter: str | None = option("--starter CARD", "In the play: the starter."),
    discards: str | None = option("--discards CARDS", "In the play: the two cards that you threw."),
    against: str = AGAINST,
    rank: str | None = option(
        "--rank win|points|skunk|skunked",
        "What to play for: the win, game points, a skunk, or to escape one. By default the win, or "
        "game points once no move changes that.",
    ),
    samples: int | None = SAMPLES,
    agent: str = option("--agent AGENT", "Whose choice to mark.", DEFAULT_AGENT),
    rules: Rules | None = flags.RULES,
    trust_pickle: bool = flags.TRUST,
    as_json: bool = flags.JSON,
) -> None:
    """Compare all 15 discards from six cards, or the cards that you can lay in the play.

    \b
    crib advise 5H 5C JD QS 2C 9D --dealer --score 98:104
    crib advise 2D 5H 5C --dealer --played "4C KD 3C"
    crib advise 5 5 7 8 8 2 --score 84-118* --rules tournament --rank points
    crib advise 5H 5C JD QS 2C 9D --dealer --samples 4000 --against greedy
    """
    if dealer and pone:
        raise CribError("Say whose crib it is: give either --dealer (yours) or --pone (the opponent's).")
    screen, options = Screen(), keywords(context, "cards", "dealer", "pone")
    with screen.thinking():
        advice = crib_agents.advise(" ".join(cards), dealer=dealer if dealer or pone else None, **options)
    if as_json:
        return print_json({"agent": agent, **advice.to_json()})
    for line in situation(advice):
        screen.say(line)
    screen.say()
    print_advice(screen, advice, short_name(agent))
    for line in omissions(advice, "--starter and --discards"):
        screen.say(line)


def review(
    context: Context,
    file: Path | None = Argument(
        None, metavar="RECORD", help="A file of games, or a folder of them. By default, your latest."
    ),
    everything: bool = option("--all", "The folder of all your saved games."),
    game: int | None = option("--game N", "Only this game of the file, counting from 1.", min=1),
    player: str | None = option("--player NAME", "Whose decisions, in whichever seat. By default, yours."),
    seat: int | None = option("--seat SEAT", "Whose decisions, by seat. You are 0.", min=0, max=1),
    totals_only: bool = option("--totals", "Only the totals, and not each game."),
    agent: str = option("--agent AGENT", "Whose moves to set beside them.", DEFAULT_AGENT),
    against: str = AGAINST,
    rank: str = RANK_BY,
    samples: int | None = SAMPLES,
    trust_pickle: bool = flags.TRUST,
    as_json: bool = flags.JSON,
) -> None:
    """List each decision with what it cost, and set luck apart from skill. Several games end with totals."""
    path, screen, told = _path(file, everything), Screen(), list[GameReview]()

    def tell(reviewed: GameReview) -> None:
        if not path.is_dir():
            screen.heading(title(reviewed))
            return print_review(screen, reviewed, short_name(agent))
        if not told:
            screen.say((GAMES_HEADER, "dim"))
        print_game_line(screen, reviewed)
        told.append(reviewed)

    options = keywords(context, "file", "everything", "totals_only")
    if as_json:
        document = {"agent": agent, **crib_agents.review(path, **options).to_json()}
        if totals_only:
            del document["games"]
        return print_json(document)
    with screen.thinking():
        found = crib_agents.review(path, **options, on_game=None if totals_only else tell)
    for reason in found.skipped:
        screen.say((f"Left out: {without_controls(reason)}", "yellow"))
    if totals_only or path.is_dir() or len(found.games) > 1:
        print_totals(screen, found)


def _path(file: Path | None, everything: bool) -> Path:
    if file and everything:
        raise CribError("--all is the folder of your saved games. Give either that or RECORD.")
    path = file or latest_played(games_folder())
    if path is None:
        raise CribError(f"There are no saved games in {games_folder()}. Name a record, or run crib play.")
    return games_folder() if everything else path


def chart(
    names: list[str] | None = Argument(
        None, metavar="[CHART]...", help="cribs, board or leads. By default, all."
    ),
    plot: Path | None = option("--plot FILE", "Also draw them, in a .png, .svg or .pdf file."),
    score: str = option(
        "--score MINE:THEIRS", "Cribs and leads at this score, and the board from it on.", "0:0"
    ),
    against: str = option("--against strong|ordinary", "The opponent that the figures expect.", "strong"),
    rank: str = RANK_BY,
    rules: Rules | None = flags.RULES,
    hands: int = option("--hands N", "How many hands to deal for the leads.", 500, parser=whole(10, 10**6)),
    force: bool = flags.FORCE,
    as_json: bool = flags.JSON,
) -> None:
    """Print the mean crib for each throw, the chance to win from each score, and the best leads."""
    rules = rules or Rules()
    if against not in KINDS:
        raise CribError(
            f"{unknown('opponent', against, KINDS)} Only these have board values, so charts take no agent."
        )
    analyst = Analyst.of_games(KINDS[against], rank)
    setting = ChartBasis(rules, *parse_score(score, rules)[:2], analyst)
    makers: dict[str, Callable[[], Grids | Leads]] = {
        "cribs": lambda: crib_chart(setting),
        "board": lambda: board_chart(setting),
        "leads": lambda: lead_chart(setting, hands),
    }
    for name in names or ():
        if name.lower() not in makers:
            raise unknown("chart", name, makers)
    if plot and plot.suffix.lower() not in FORMS:
        raise CribError(f"Cannot tell how to draw {plot}. End its name with one of {', '.join(FORMS)}.")
    if plot:
        CHART.check(plot, force)

    screen, charts = Screen(), {}
    for name in dict.fromkeys(map(str.lower, names or makers)):
        if as_json:
            charts[name] = makers[name]()
            continue
        with screen.thinking():
            charts[name] = makers[name]()
        print_chart(screen, charts[name])
    if plot:
        from crib_agents.ui.plots import draw  # Matplotlib is slow to import

        CHART.write(plot, draw(list(charts.values()), plot.suffix[1:].lower()), force)
    if as_json:
        given = {"rules": rules.to_json(), "scores": [setting.mine, setting.theirs]}
        print_json(given | analyst.to_json() | {name: chart.to_json() for name, chart in charts.items()})
