"""Advice, reviews and charts as tables of text, within 80 columns."""

from collections.abc import Iterable, Sequence
from functools import partial
from math import ceil

from crib_agents.analysis.advice import Advice
from crib_agents.analysis.analyst import Analyst
from crib_agents.analysis.charts import Grids, Leads
from crib_agents.analysis.game_review import Choice, GameReview
from crib_agents.analysis.review import Review, Subtotal
from crib_agents.ui import words
from crib_agents.ui.reasons import Column, columns, sentences
from crib_agents.ui.terminal import WIDTH, Screen, laid_out
from crib_env.cards import spell

DECISIONS_HEADER = "Deal", "Score", "Hand, and the count it faced", "You", "Agent", "Best", "Cost"
GAMES_HEADER = f"{'Game':<34}{'Result':<30}{'Mistakes':>9}{'Cost':>7}"

MOST_IN_GRID = 13  # rows, and columns


def print_advice(screen: Screen, advice: Advice, agent: str, most: int | None = None) -> None:
    """The move and why. Then every option, or the `most` best with the agent's and the highest mean."""
    move, *rest = sentences(advice, agent)
    screen.say((move, "bold"), " ", " ".join(rest))
    always = advice.chosen.cards, advice.richest.cards
    options = [
        o for place, o in enumerate(advice.distinct) if most is None or place < most or o.cards in always
    ]
    discarding, figures = advice.view.discarding, columns(advice, brief=most is not None)
    cards = [Column("Throw" if discarding else "Play", "", lambda option: spell(option.cards))]
    cards += [Column("Keep", "", lambda option: spell(option.kept))] * discarding
    cards.insert(0, Column("", "", lambda option: "*" * (option.cards == advice.chosen.cards)))

    def rows() -> list[Sequence[str]]:
        return list(zip(*([c.heading, *map(c.cell, options)] for c in cards + figures), strict=True))

    while len(laid_out(rows(), len(cards))[0]) > WIDTH and any(column.extra for column in figures):
        figures.remove(next(column for column in figures if column.extra))
    screen.say()
    screen.table(rows(), len(cards), ["bold" * (o.equal or o is options[0]) for o in options])
    screen.say()
    meanings = (f"{column.heading}: {column.meaning}." for column in figures)
    screen.say((" ".join([*meanings, f"* is {agent}'s choice."]), "dim"))


def print_review(screen: Screen, review: GameReview, agent: str) -> None:
    """The decisions, worst first, and then luck apart from skill, which stays on the screen."""
    analyst, rank = review.analyst, review.analyst.rank
    if review.choices:
        screen.say(
            f"Your decisions, the costliest first. {words.cost_note(analyst)} Agent is {agent}; "
            "= is the move that you made."
        )
        rows = [DECISIONS_HEADER, *(_cells(choice, rank) for choice in review.choices)]
        screen.table(rows, left=6, styles=["" if choice.mistake else "dim" for choice in review.choices])
        screen.say()
    screen.say(words.sums_note(analyst))
    deals: list[tuple[object, ...]] = [("Deal", "Before", "Your play", "Opponent", "Luck", "After")]
    for number, swing in enumerate(review.deals, 1):
        parts = (words.show(rank, part, sign="+") for part in (swing.skill, swing.opponent, swing.luck))
        deals.append((number, words.show(rank, swing.before), *parts, words.show(rank, swing.after)))
    screen.table(deals)
    screen.say()
    for verdict in words.verdicts(review):
        screen.say((f"{verdict.title}: ", "bold"), " ".join(filter(None, verdict[1:])))
    if review.mistakes:
        worst = review.mistakes[0]
        screen.say(
            ("Worst: ", "bold"), f"in {worst} cost {words.say_cost(analyst, worst.cost, worst.cost_ci)}."
        )


def print_game_line(screen: Screen, review: GameReview) -> None:
    """One row under GAMES_HEADER. Its cost is the mean of a decision."""
    mistakes = f"{len(review.mistakes)} of {len(review.choices)}"
    cost = words.show(review.analyst.rank, review.means["cost_a_decision"], finer=1)
    result = words.outcome(review.record, review.result, review.seat)
    place = words.place_of(review)[-33:]
    if len(result) >= 30:  # a long name stays whole, and the figures go below it
        screen.say(f"{place:<34}{result}")
        place = result = ""
    screen.say(f"{place:<34}{result:<30}{mistakes:>9}{cost:>7}")


def print_totals(screen: Screen, review: Review) -> None:
    totals, analyst = review.totals, review.analyst
    screen.heading(f"Totals{words.for_whom(review.player)}")
    screen.say(words.standing(totals, analyst))
    _print_subtotals(screen, (*totals.parts, totals.whole), analyst)
    _print_subtotals(screen, totals.trend, analyst)
    screen.say(words.TREND[totals.direction])
    if totals.recurring:
        screen.say()
        screen.say(("The mistakes that recur, the costliest first", "bold"))
    for kind, game, worst in totals.recurring:
        screen.say(f"{kind.name}: {kind.mistakes} times, {words.say_cost(analyst, kind.cost_a_game)} a game.")
        screen.say((f"The worst: {words.place_of(game)}, {worst}, from {_position(worst)}.", "dim"), indent=2)


def _print_subtotals(screen: Screen, subtotals: Iterable[Subtotal], analyst: Analyst) -> None:
    rows: list[tuple[object, ...]] = [("", "Decisions", "Mistakes", "Cost a decision", "Cost a game")]
    for subtotal in subtotals:
        costs = (
            words.show(analyst.rank, subtotal.cost_a_decision, finer=1),
            words.show(analyst.rank, subtotal.cost_a_game),
        )
        rows.append((subtotal.name, subtotal.decisions, subtotal.mistakes, *costs))
    screen.say()
    screen.table(rows)


def _position(choice: Choice) -> str:
    hand = spell(choice.position.hand)
    if choice.kind == "discard":
        return f"{hand} {'dealer' if choice.position.dealer else 'pone'}"
    return f"{hand} on {spell(choice.pile[-1:])}, at {choice.count}" if choice.pile else f"{hand} to lead"


def _cells(choice: Choice, rank: str) -> tuple[str, ...]:
    agent, best = ("=" if move == choice.played else spell(move) for move in (choice.agent, choice.best))
    score = f"{choice.position.my_score}-{choice.position.opp_score}"
    cost = words.show(rank, choice.cost, choice.cost_ci)
    return str(choice.deal), score, _position(choice), spell(choice.played), agent, best, cost


def print_chart(screen: Screen, chart: Grids | Leads) -> None:
    if isinstance(chart, Leads):
        return _print_leads(screen, chart)
    for grid in chart:
        down, across = (slice(None, None, ceil(size / MOST_IN_GRID)) for size in grid.values.shape)
        screen.heading(grid.title)
        screen.say((f"Down: {grid.down}. Across: {grid.across}.", "dim"))
        named = zip(grid.rows[down], grid.values[down, across], strict=True)
        screen.table([("", *grid.columns[across]), *((name, *map(grid.show, row)) for name, row in named)], 0)


def _print_leads(screen: Screen, leads: Leads) -> None:
    analyst = leads.setting.analyst
    screen.heading(f"The first card of the play, {leads.setting}")
    cost = partial(words.show, analyst.rank, finer=1)
    cheapest = sorted(leads.ranks, key=lambda led: led.cost)
    rows = [(spell(led.rank), led.held, f"{led.best:.0%}", cost(led.cost)) for led in cheapest]
    screen.table([("Lead", "Held", "Best", "Cost"), *rows])
    notes = (
        f"Held: by how many of {leads.hands} hands, each after its best discard. Best: how often it is "
        f"then the best lead. Cost: the {words.UNITS[analyst.rank]} that leading it gives up, on average."
    )
    screen.say((notes, "dim"))
    screen.heading("The hands that are kept most often")
    hands = [("Hand", "Lead", "The cost of the others")]
    for hand, costs in leads.common:
        best, *others = costs
        rest = "".join(f"{spell(rank):>2}: {cost(costs[rank]):<9}" for rank in others)
        hands.append((spell(hand), spell(best), rest))
    screen.table(hands, left=3)
