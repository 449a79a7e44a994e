"""`crib chart`"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from crib_agents.analysis.analyst import KINDS, Analyst
from crib_agents.analysis.charts import ChartBasis, Grids, Leads, board_chart, crib_chart, lead_chart
from crib_agents.analysis.position import parse_score
from crib_agents.cli.options import (
    ForceOption,
    JsonOption,
    RankOption,
    RulesOption,
    parse_rules,
    print_json,
    whole_option,
)
from crib_agents.ui.terminal import Screen
from crib_agents.ui.terminal.reports import print_chart
from crib_env.errors import CribError, unknown
from crib_env.files import FileKind

FORMS = (".png", ".svg", ".pdf")
# How Matplotlib begins each form, and then our title. A paper that includes a chart may hold that too.
CHART = FileKind("a chart", rb"(\x89PNG|<\?xml|%PDF-1\.\d\n%\xac\xdc).*cribbage-rl chart")


def command(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[CHART]...", help="cribs, board or leads. By default, all.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw them, in a .png, .svg or .pdf file.")
    ] = None,
    score: Annotated[
        str,
        typer.Option(metavar="MINE:THEIRS", help="Cribs and leads at this score, and the board from it on."),
    ] = "0:0",
    against: Annotated[
        str, typer.Option(metavar="strong|ordinary", help="The opponent that the figures expect.")
    ] = "strong",
    rank: RankOption = "win",
    rules: RulesOption = "standard",
    hands: Annotated[
        int, whole_option("--hands", low=10, high=10**6, help="How many hands to deal for the leads.")
    ] = 500,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Print the mean crib for each throw, the chance to win from each score, and the best leads."""
    chosen_rules = parse_rules(rules)
    if against not in KINDS:
        raise CribError(
            f"{unknown('opponent', against, KINDS)} Only these have board values, so charts take no agent."
        )
    analyst = Analyst.of_games(KINDS[against], rank)
    setting = ChartBasis(chosen_rules, *parse_score(score, chosen_rules)[:2], analyst)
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
        given = {"rules": chosen_rules.to_json(), "scores": [setting.mine, setting.theirs]}
        print_json(given | analyst.to_json() | {name: chart.to_json() for name, chart in charts.items()})
