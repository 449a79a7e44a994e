"""Advice and reviews as tables of text, within 80 columns."""

from crib_agents.analysis.advice import Advice, Option
from crib_agents.analysis.review import MISTAKE, Choice, Review
from crib_agents.ui.speech import plural
from crib_agents.ui.terminal.screen import Screen
from crib_env.cards import pretty


def print_advice(screen: Screen, advice: Advice, agent: str, most: int | None = None) -> None:
    """Every option, or the `most` best with the agent's choice and the highest mean."""
    if advice.view.discarding:
        crib = "+Crib" if advice.view.dealer else "-Crib"
        header = f"{'Throw':<9}{'Keep':<16}{'Hand':>6}{'Range':>7}{crib:>7}{'Net':>7}"
    else:
        header = f"{'Play':<6}{'Count':>5}{'Pegs':>6}{'Reply':>7}{'Net':>7}"
    screen.say((f"  {header}{'Win':>8}", "dim"))
    for place, option in enumerate(advice.options):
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
    kept = advice.spell(tuple(card for card in advice.view.hand if card not in option.cards))
    spread = f"{figures['hand_min']}-{figures['hand_max']}"
    return f"{cards:<9}{kept:<16}{figures['hand_mean']:>6.2f}{spread:>7}{figures['crib_mean']:>7.2f}"


def print_review(screen: Screen, review: Review, agent: str) -> None:
    """The decisions, worst first, and then luck apart from skill, which stays on the screen."""
    if review.choices:
        screen.say(f"Your decisions, the costliest first. Agent is {agent}; = is the move you made.")
        header = (
            f"{'Deal':<5}{'Score':<8}{'Hand, and the count it faced':<33}{'You':<9}{'Agent':<9}{'Best':<9}"
        )
        screen.say((f"{header}{'Cost':>6}", "dim"))
        for choice in review.choices:
            screen.say((_row(choice), "" if choice.cost >= MISTAKE else "dim"))
        screen.say()
    screen.say((f"{'Deal':<5}{'Before':>8}{'Your play':>11}{'Opponent':>10}{'Luck':>9}{'After':>9}", "dim"))
    for name, swing in (*enumerate(review.deals, 1), ("Game", review.whole)):
        parts = f"{swing.skill:>+z11.1%}{swing.opponent:>+z10.1%}{swing.luck:>+z9.1%}"
        screen.say((f"{name:<5}{swing.before:>8.1%}{parts}{swing.after:>9.1%}", "bold" * (name == "Game")))
    whole, mistakes = review.whole, review.mistakes
    screen.say()
    screen.say(
        f"Skill: {plural(len(mistakes), 'mistake')} in {plural(len(review.choices), 'decision')}. "
        f"Your play cost {-whole.skill:z.1%} of win chance, and the opponent's gave you {whole.opponent:.1%}."
    )
    screen.say(f"Luck: the cards were worth {whole.luck:+z.1%} to you.")
    if mistakes:
        worst = mistakes[0]
        verb = "throwing" if worst.view.discarding else "playing"
        screen.say(
            f"Worst: in deal {worst.deal}, {verb} {pretty(worst.played)} instead of {pretty(worst.best)} "
            f"cost {worst.cost:.1%}."
        )


def _row(choice: Choice) -> str:
    view = choice.view
    if view.discarding:
        position = f"{pretty(view.hand)} {'dealer' if view.dealer else 'pone'}"
    elif view.pile:
        position = f"{pretty(view.hand)} on {pretty(view.pile[-1])}, at {view.count}"
    else:
        position = f"{pretty(view.hand)} to lead"
    agent, best = ("=" if move == choice.played else pretty(move) for move in (choice.agent, choice.best))
    score = f"{view.my_score}-{view.opp_score}"
    moves = f"{pretty(choice.played):<9}{agent:<9}{best:<9}"
    return f"{choice.deal:<5}{score:<8}{position:<33}{moves}{choice.cost:>6.1%}"
