"""Advice as a table of text, within 80 columns."""

from crib_agents.analysis.advice import Advice, Option
from crib_agents.ui.terminal.screen import Screen


def print_advice(screen: Screen, advice: Advice, agent: str, most: int | None = None) -> None:
    """Every option, or the `most` best with the agent's choice and the highest mean."""
    if advice.view.discarding:
        crib = "+Crib" if advice.view.dealer else "-Crib"
        header = f"{'Throw':<9}{'Keep':<16}{'Hand':>6}{'Range':>7}{crib:>7}{'Net':>7}"
    else:
        header = f"{'Play':<6}{'Count':>5}{'Pegs':>6}{'Reply':>7}{'Net':>7}"
    screen.say((f"  {header}{'Win':>8}", "dim"))
    for place, option in enumerate(advice.distinct):
        if most is None or place < most or option.agent_choice or option is advice.richest:
            mark, note = "*" if option.agent_choice else " ", "  highest mean" * (option is advice.richest)
            row = f"{mark} {_figures(advice, option)}{option.net_mean:>z7.2f}{option.win_chance:>8.1%}"
            screen.say((row, "bold" if place == 0 else ""), (note, "dim"))
    screen.say((f"* {agent}'s choice", "dim"))
    for sentence in advice.summary(agent):
        screen.say(sentence)


def _figures(advice: Advice, option: Option) -> str:
    cards, figures = advice.spell(option.cards), option.figures
    if not advice.view.discarding:
        return f"{cards:<6}{figures['count']:>5}{figures['points']:>6}{figures['reply_mean']:>7.2f}"
    kept = advice.spell(option.kept)
    spread = f"{figures['hand_min']}-{figures['hand_max']}"
    return f"{cards:<9}{kept:<16}{figures['hand_mean']:>6.2f}{spread:>7}{figures['crib_mean']:>7.2f}"
