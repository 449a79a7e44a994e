"""`crib advise`"""

from typing import Annotated

import typer

from crib_agents.analysis.advice import advise
from crib_agents.cli.options import (
    AgainstOption,
    JsonOption,
    OptionalRulesOption,
    SamplesOption,
    TrustOption,
    print_json,
    rules_if_given,
)
from crib_agents.ui.match import DEFAULT_AGENT, short_name
from crib_agents.ui.terminal import Screen
from crib_agents.ui.terminal.reports import print_advice
from crib_agents.ui.words import omissions, situation
from crib_env.errors import CribError


def command(
    cards: Annotated[
        list[str], typer.Argument(help="The six cards dealt; or in the play, the cards that you still hold.")
    ],
    dealer: Annotated[bool, typer.Option("--dealer", help="The crib is yours.")] = False,
    pone: Annotated[bool, typer.Option("--pone", help="The crib is the opponent's.")] = False,
    score: Annotated[str, typer.Option(metavar="MINE:THEIRS", help="The score now.")] = "0:0",
    played: Annotated[
        str | None, typer.Option(metavar="CARDS", help="In the play: every card laid in this deal, in order.")
    ] = None,
    starter: Annotated[str | None, typer.Option(metavar="CARD", help="In the play: the starter.")] = None,
    discards: Annotated[
        str | None, typer.Option(metavar="CARDS", help="In the play: the two cards that you threw.")
    ] = None,
    against: AgainstOption = "strong",
    rank: Annotated[
        str | None,
        typer.Option(
            metavar="win|points|skunk|skunked",
            help="What to play for: the win, game points, a skunk, or to escape one. By default the win, or "
            "game points once no move changes that.",
        ),
    ] = None,
    samples: SamplesOption = None,
    agent: Annotated[
        str, typer.Option("--agent", metavar="AGENT", help="Whose choice to mark.")
    ] = DEFAULT_AGENT,
    rules: OptionalRulesOption = None,
    trust_pickle: TrustOption = False,
    as_json: JsonOption = False,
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
    screen = Screen()
    with screen.thinking():
        advice = advise(
            " ".join(cards),
            agent,
            dealer=dealer if dealer or pone else None,
            score=score,
            played=played,
            starter=starter,
            discards=discards,
            rules=rules_if_given(rules),
            against=against,
            rank=rank,
            samples=samples,
            trust_pickle=trust_pickle,
        )
    if as_json:
        print_json({"agent": agent, **advice.to_json()})
        return
    for line in situation(advice):
        screen.say(line)
    screen.say()
    print_advice(screen, advice, short_name(agent))
    for line in omissions(advice, "--starter and --discards"):
        screen.say(line)
