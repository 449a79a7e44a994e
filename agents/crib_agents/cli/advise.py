"""`crib advise`"""

from contextlib import closing
from typing import Annotated, Any

import typer

from crib_agents.analysis.advice import Advice, Option, advise
from crib_agents.analysis.position import read_position
from crib_agents.cli.contest import TrustOption
from crib_agents.cli.options import JsonOption, RulesOption, parse_rules, print_json
from crib_agents.ui.opponents import DEFAULT_AGENT, Opponent
from crib_agents.ui.terminal.advice import print_advice
from crib_agents.ui.terminal.screen import Screen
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
    agent: Annotated[
        str, typer.Option("--agent", metavar="AGENT", help="Whose choice to mark.")
    ] = DEFAULT_AGENT,
    rules: RulesOption = "standard",
    trust_pickle: TrustOption = False,
    as_json: JsonOption = False,
) -> None:
    """Compare all 15 discards from six cards, or the cards that you can lay in the play.

    \b
    crib advise 5H 5C JD QS 2C 9D --dealer --score 98:104
    crib advise 2D 5H 5C --dealer --played "4C KD 3C"
    """
    if dealer and pone:
        raise CribError("Say whose crib it is: give either --dealer (yours) or --pone (the opponent's).")
    position = read_position(
        " ".join(cards),
        dealer=dealer if dealer or pone else None,
        score=score,
        played=played,
        starter=starter,
        discards=discards,
        rules=parse_rules(rules),
    )
    dealer, mine, theirs = position.dealer, position.my_score, position.opp_score
    first = position.guesses[0]
    views = [g.view for g in position.guesses if [c[0] for c in g.hand] == [c[0] for c in first.hand]]
    views = views[: 1 if position.discarding else None]
    adviser = Opponent.load(agent, trust_pickle=trust_pickle)
    screen = Screen()
    with closing(adviser.agent), screen.thinking():
        advice = advise(views, adviser.agent, suits_ignored=position.suits_missing)

    if as_json:
        options = [_option_json(advice, option) for option in advice.options]
        print_json({"agent": agent, "suits_ignored": advice.suits_ignored, "options": options})
        return
    view = advice.view
    screen.say(
        f"{advice.spell(view.hand)} as {'dealer' if dealer else 'pone'}, with {mine} against {theirs}."
    )
    if view.played:
        laid = ", ".join(f"{who} {advice.spell((card,))}" for who, card in view.played)
        screen.say(f"Played: {laid}. The count is {view.count}.")
    screen.say()
    print_advice(screen, advice, adviser.name)
    if position.cards_missing:
        screen.say(
            "Give both --starter and --discards for closer figures: these average over guesses at them."
        )
    if advice.suits_ignored:
        screen.say("Suits were ignored, so the hand figures count no flush and no nobs.")


def _option_json(advice: Advice, option: Option) -> dict[str, Any]:
    names = advice.names(option.cards)
    return {
        **({"discard": names} if advice.view.discarding else {"card": names[0]}),
        **option.figures,
        "net_mean": option.net_mean,
        "win_chance": option.win_chance,
        "agent_choice": option.agent_choice,
    }
