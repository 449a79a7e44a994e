"""Reviews as tables of text, within 80 columns."""

from collections.abc import Iterable

from crib_agents.analysis.game_review import Choice, GameReview
from crib_agents.analysis.totals import Tally, Totals
from crib_agents.ui.review_words import SUMS, TREND, outcome, place_of, standing, verdicts
from crib_agents.ui.terminal.screen import Screen
from crib_env.cards import spell

GAMES_HEADER = f"{'Game':<34}{'Result':<30}{'Mistakes':>9}{'Cost':>7}"


def print_review(screen: Screen, review: GameReview, agent: str) -> None:
    """The decisions, worst first, and then luck apart from skill, which stays on the screen."""
    if review.choices:
        screen.say(
            "Your decisions, the costliest first. Cost is the chance to win that a move gave up against the "
            f"best. Agent is {agent}; = is the move you made."
        )
        header = (
            f"{'Deal':<5}{'Score':<8}{'Hand, and the count it faced':<33}{'You':<9}{'Agent':<9}{'Best':<9}"
        )
        screen.say((f"{header}{'Cost':>6}", "dim"))
        for choice in review.choices:
            screen.say((_row(choice), "" if choice.mistake else "dim"))
        screen.say()
    screen.say(SUMS)
    screen.say((f"{'Deal':<5}{'Before':>8}{'Your play':>11}{'Opponent':>10}{'Luck':>9}{'After':>9}", "dim"))
    for number, swing in enumerate(review.deals, 1):
        parts = f"{swing.skill:>+z11.1%}{swing.opponent:>+z10.1%}{swing.luck:>+z9.1%}"
        screen.say(f"{number:<5}{swing.before:>8.1%}{parts}{swing.after:>9.1%}")
    screen.say()
    for verdict in verdicts(review):
        screen.say((f"{verdict.title}: ", "bold"), " ".join(filter(None, verdict[1:])))
    if review.mistakes:
        worst = review.mistakes[0]
        screen.say(("Worst: ", "bold"), f"in {worst} cost {worst.cost:.1%}.")


def print_game_line(screen: Screen, review: GameReview) -> None:
    """One row under GAMES_HEADER. Its cost is the mean of a decision."""
    mistakes = f"{len(review.mistakes)} of {len(review.choices)}"
    cost = review.means["cost_a_decision"]
    result = outcome(review.record, review.result, review.seat)
    screen.say(f"{place_of(review)[-33:]:<34}{result[:29]:<30}{mistakes:>9}{cost:>7.1%}")


def print_totals(screen: Screen, totals: Totals) -> None:
    screen.heading("Totals")
    screen.say(standing(totals))
    _print_tallies(screen, (*totals.parts, totals.whole))
    _print_tallies(screen, totals.trend)
    screen.say(TREND[totals.direction])
    if totals.recurring:
        screen.say()
        screen.say(("The mistakes that recur, the costliest first", "bold"))
    for tally, game, worst in totals.recurring:
        screen.say(f"{tally.name}: {tally.mistakes} times, {tally.cost_a_game:.1%} a game.")
        screen.say((f"The worst: {place_of(game)}, {worst}, from {_position(worst)}.", "dim"), indent=2)


def _print_tallies(screen: Screen, tallies: Iterable[Tally]) -> None:
    screen.say()
    screen.say(
        (f"{'':<20}{'Decisions':>10}{'Mistakes':>10}{'Cost a decision':>17}{'Cost a game':>13}", "dim")
    )
    for tally in tallies:
        costs = f"{tally.cost_a_decision:>17.2%}{tally.cost_a_game:>13.1%}"
        screen.say(f"{tally.name:<20}{tally.decisions:>10}{tally.mistakes:>10}{costs}")


def _position(choice: Choice) -> str:
    hand = spell(choice.position.hand)
    if choice.kind == "discard":
        return f"{hand} {'dealer' if choice.position.dealer else 'pone'}"
    return f"{hand} on {spell(choice.pile[-1:])}, at {choice.count}" if choice.pile else f"{hand} to lead"


def _row(choice: Choice) -> str:
    agent, best = ("=" if move == choice.played else spell(move) for move in (choice.agent, choice.best))
    score = f"{choice.position.my_score}-{choice.position.opp_score}"
    moves = f"{spell(choice.played):<9}{agent:<9}{best:<9}"
    return f"{choice.deal:<5}{score:<8}{_position(choice):<33}{moves}{choice.cost:>6.1%}"
