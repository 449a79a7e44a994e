"""The commands that judge moves: advise, review and chart."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import crib_agents
from crib_agents.analysis.analyst import KINDS, Analyst
from crib_agents.analysis.charts import ChartBasis, Grids, Leads, board_chart, crib_chart, lead_chart
from crib_agents.analysis.finding import printable
from crib_agents.analysis.game_review import GameReview
from crib_agents.analysis.position import parse_score
from crib_agents.cli import flags
from crib_agents.cli.flags import keywords, print_json, whole
from crib_agents.rollouts import MOST_SAMPLES
from crib_agents.ui.match import DEFAULT_AGENT, short_name
from crib_agents.ui.saves import games_folder, latest_played
from crib_agents.ui.terminal import Screen
from crib_agents.ui.terminal.reports import (
    GAMES_HEADER,
    print_advice,
    print_chart,
    print_game_line,
    print_review,
    print_totals,
)
from crib_agents.ui.words import omissions, situation, title
from crib_env.errors import CribError, unknown
from crib_env.files import FileKind
from crib_env.rules import Rules

FORMS = (".png", ".svg", ".pdf")
# How Matplotlib begins each form, and then our title. A paper that includes a chart may hold that too.
CHART = FileKind("a chart", rb"(\x89PNG|<\?xml|%PDF-1\.\d\n%\xac\xdc).*cribbage-rl chart")

Samples = Annotated[
    int | None, whole(1, MOST_SAMPLES, help="Roll moves out on N hands, in place of the usual number.")
]


def advise(
    context: Context,
    cards: Annotated[
        list[str], Argument(help="The six cards dealt; or in the play, the cards that you still hold.")
    ],
    dealer: Annotated[bool, Option("--dealer", help="The crib is yours.")] = False,
    pone: Annotated[bool, Option("--pone", help="The crib is the opponent's.")] = False,
    score: Annotated[str, Option(metavar="MINE:THEIRS", help="The score now.")] = "0:0",
    played: Annotated[
        str | None, Option(metavar="CARDS", help="In the play: every card laid in this deal, in order.")
    ] = None,
    starter: Annotated[str | None, Option(metavar="CARD", help="In the play: the starter.")] = None,
    discards: Annotated[
        str | None, Option(metavar="CARDS", help="In the play: the two cards that you threw.")
    ] = None,
    against: flags.Against = "strong",
    rank: Annotated[
        str | None,
        Option(
            metavar="win|points|skunk|skunked",
            help="What to play for: the win, game points, a skunk, or to escape one. By default the win, or "
            "game points once no move changes that.",
        ),
    ] = None,
    samples: Samples = None,
    agent: Annotated[str, Option("--agent", metavar="AGENT", help="Whose choice to mark.")] = DEFAULT_AGENT,
    rules: flags.RulesFlag = None,
    trust_pickle: flags.Trust = False,
    as_json: flags.Json = False,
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
    file: Annotated[
        Path | None,
        Argument(metavar="RECORD", help="A file of games, or a folder of them. By default, your latest."),
    ] = None,
    everything: Annotated[bool, Option("--all", help="The folder of all your saved games.")] = False,
    game: Annotated[
        int | None, Option(min=1, metavar="N", help="Only this game of the file, counting from 1.")
    ] = None,
    player: Annotated[
        str | None, Option(metavar="NAME", help="Whose decisions, in whichever seat. By default, yours.")
    ] = None,
    seat: Annotated[
        int | None, Option(min=0, max=1, metavar="SEAT", help="Whose decisions, by seat. You are 0.")
    ] = None,
    totals_only: Annotated[bool, Option("--totals", help="Only the totals, and not each game.")] = False,
    agent: Annotated[
        str, Option("--agent", metavar="AGENT", help="Whose moves to set beside them.")
    ] = DEFAULT_AGENT,
    against: flags.Against = "strong",
    rank: flags.Rank = "win",
    samples: Samples = None,
    trust_pickle: flags.Trust = False,
    as_json: flags.Json = False,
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
        screen.say((f"Left out: {printable(reason)}", "yellow"))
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
    names: Annotated[
        list[str] | None, Argument(metavar="[CHART]...", help="cribs, board or leads. By default, all.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Also draw them, in a .png, .svg or .pdf file.")
    ] = None,
    score: Annotated[
        str, Option(metavar="MINE:THEIRS", help="Cribs and leads at this score, and the board from it on.")
    ] = "0:0",
    against: Annotated[
        str, Option(metavar="strong|ordinary", help="The opponent that the figures expect.")
    ] = "strong",
    rank: flags.Rank = "win",
    rules: flags.RulesFlag = None,
    hands: Annotated[int, whole(10, 10**6, help="How many hands to deal for the leads.")] = 500,
    force: flags.Force = False,
    as_json: flags.Json = False,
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
