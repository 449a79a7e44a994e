"""Reviews as tables of text, within 80 columns."""

from crib_agents.analysis.review import MISTAKE, Choice, Review
from crib_agents.ui.speech import plural
from crib_agents.ui.terminal.screen import Screen
from crib_env.cards import pretty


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
