"""Reviews as tables of text, within 80 columns."""

from collections.abc import Iterable
from math import ceil

from crib_agents.analysis.advice import Advice
from crib_agents.analysis.analyst import Analyst
from crib_agents.analysis.charts import ChartGrid, Grids, Leads
from crib_agents.analysis.game_review import Choice, GameReview
from crib_agents.analysis.review import Review, Tally
from crib_agents.ui.reasons import UNITS, show
from crib_agents.ui.terminal import WIDTH, Screen
from crib_agents.ui.words import (
    TREND,
    Column,
    columns,
    cost_note,
    for_whom,
    outcome,
    place_of,
    say_cost,
    sentences,
    standing,
    sums_note,
    verdicts,
)
from crib_env.cards import spell

DECISIONS_HEADER = "Deal", "Score", "Hand, and the count it faced", "You", "Agent", "Best", "Cost"
GAMES_HEADER = f"{'Game':<34}{'Result':<30}{'Mistakes':>9}{'Cost':>7}"


def print_review(screen: Screen, review: GameReview, agent: str) -> None:
    """The decisions, worst first, and then luck apart from skill, which stays on the screen."""
    analyst, rank = review.analyst, review.analyst.rank
    if review.choices:
        screen.say(
            f"Your decisions, the costliest first. {cost_note(analyst)} Agent is {agent}; = is the move "
            "that you made."
        )
        screen.say((_row(*DECISIONS_HEADER), "dim"))
        for choice in review.choices:
            screen.say((_row(*_cells(choice, rank)), "" if choice.mistake else "dim"))
        screen.say()
    screen.say(sums_note(analyst))
    screen.say((f"{'Deal':<5}{'Before':>8}{'Your play':>11}{'Opponent':>10}{'Luck':>9}{'After':>9}", "dim"))
    for number, swing in enumerate(review.deals, 1):
        before, after = (show(rank, value) for value in (swing.before, swing.after))
        skill, opponent, luck = (
            show(rank, part, sign="+") for part in (swing.skill, swing.opponent, swing.luck)
        )
        screen.say(f"{number:<5}{before:>8}{skill:>11}{opponent:>10}{luck:>9}{after:>9}")
    screen.say()
    for verdict in verdicts(review):
        screen.say((f"{verdict.title}: ", "bold"), " ".join(filter(None, verdict[1:])))
    if review.mistakes:
        worst = review.mistakes[0]
        screen.say(("Worst: ", "bold"), f"in {worst} cost {say_cost(analyst, worst.cost, worst.cost_ci)}.")


def print_game_line(screen: Screen, review: GameReview) -> None:
    """One row under GAMES_HEADER. Its cost is the mean of a decision."""
    mistakes = f"{len(review.mistakes)} of {len(review.choices)}"
    cost = show(review.analyst.rank, review.means["cost_a_decision"], finer=1)
    result = outcome(review.record, review.result, review.seat)
    place = place_of(review)[-33:]
    if len(result) >= 30:  # a long name stays whole, and the figures go below it
        screen.say(f"{place:<34}{result}")
        place = result = ""
    screen.say(f"{place:<34}{result:<30}{mistakes:>9}{cost:>7}")


def print_totals(screen: Screen, review: Review) -> None:
    totals, analyst = review.totals, review.analyst
    screen.heading(f"Totals{for_whom(review.player)}")
    screen.say(standing(totals, analyst))
    _print_tallies(screen, (*totals.parts, totals.whole), analyst)
    _print_tallies(screen, totals.trend, analyst)
    screen.say(TREND[totals.direction])
    if totals.recurring:
        screen.say()
        screen.say(("The mistakes that recur, the costliest first", "bold"))
    for tally, game, worst in totals.recurring:
        screen.say(f"{tally.name}: {tally.mistakes} times, {say_cost(analyst, tally.cost_a_game)} a game.")
        screen.say((f"The worst: {place_of(game)}, {worst}, from {_position(worst)}.", "dim"), indent=2)


def _print_tallies(screen: Screen, tallies: Iterable[Tally], analyst: Analyst) -> None:
    screen.say()
    screen.say(
        (f"{'':<20}{'Decisions':>10}{'Mistakes':>10}{'Cost a decision':>17}{'Cost a game':>13}", "dim")
    )
    for tally in tallies:
        each, game = show(analyst.rank, tally.cost_a_decision, finer=1), show(analyst.rank, tally.cost_a_game)
        screen.say(f"{tally.name:<20}{tally.decisions:>10}{tally.mistakes:>10}{each:>17}{game:>13}")


def _position(choice: Choice) -> str:
    hand = spell(choice.position.hand)
    if choice.kind == "discard":
        return f"{hand} {'dealer' if choice.position.dealer else 'pone'}"
    return f"{hand} on {spell(choice.pile[-1:])}, at {choice.count}" if choice.pile else f"{hand} to lead"


def _cells(choice: Choice, rank: str) -> tuple[str, ...]:
    agent, best = ("=" if move == choice.played else spell(move) for move in (choice.agent, choice.best))
    score, cost = (
        f"{choice.position.my_score}-{choice.position.opp_score}",
        show(rank, choice.cost, choice.cost_ci),
    )
    return str(choice.deal), score, _position(choice), spell(choice.played), agent, best, cost


def _row(*cells: str) -> str:
    return "{:<5}{:<8}{:<31} {:<8}{:<8}{:<8}{:>10}".format(*cells)


# JOINED
# Advice as a table of text, within 80 columns.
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

    def laid_out(column: Column) -> list[str]:
        cells = [column.heading, *map(column.cell, options)]
        return [(cell.ljust if column in cards else cell.rjust)(max(map(len, cells))) for cell in cells]

    def table() -> list[tuple[str, ...]]:
        return list(zip(*map(laid_out, cards + figures), strict=True))

    while 2 + len(" ".join(table()[0])) > WIDTH and any(column.extra for column in figures):
        figures.remove(next(column for column in figures if column.extra))
    rows = table()
    gap = "  " if 2 + len("  ".join(rows[0])) <= WIDTH else " "
    screen.say()
    screen.say((f"  {gap.join(rows[0])}", "dim"))
    for option, row in zip(options, rows[1:], strict=True):
        mark = "*" if option.cards == advice.chosen.cards else " "
        screen.say((f"{mark} {gap.join(row)}", "bold" if option.equal or option is options[0] else ""))
    screen.say()
    meanings = (f"{column.heading}: {column.meaning}." for column in figures)
    screen.say((" ".join([*meanings, f"* is {agent}'s choice."]), "dim"))


# JOINED
# Charts as tables of text, within 80 columns.
MOST = 13  # rows and columns of a grid


def print_chart(screen: Screen, chart: Grids | Leads) -> None:
    if isinstance(chart, Leads):
        return _print_leads(screen, chart)
    for grid in chart:
        _print_grid(screen, grid)


def _print_grid(screen: Screen, grid: ChartGrid) -> None:
    down, across = (slice(None, None, ceil(len(names) / MOST)) for names in (grid.rows, grid.columns))
    screen.heading(grid.title)
    screen.say((f"Down: {grid.down}. Across: {grid.across}.", "dim"))
    cells = [[grid.show(value) for value in values] for values in grid.values[down, across]]
    screen.say((" " * 3 + "".join(f"{name:>5}" for name in grid.columns[across]), "bold"))
    for name, row in zip(grid.rows[down], cells, strict=True):
        screen.say((f"{name:>3}", "bold"), "".join(f" {cell:>4}" for cell in row))


def _print_leads(screen: Screen, leads: Leads) -> None:
    analyst = leads.setting.analyst
    screen.heading(f"The first card of the play, {leads.setting}")
    screen.say((f"{'Lead':<6}{'Held':>6}{'Best':>7}{'Cost':>8}", "dim"))
    for led in sorted(leads.ranks, key=lambda led: led.cost):
        screen.say(
            f"{spell(led.rank):<6}{led.held:>6}{led.best:>7.0%}{show(analyst.rank, led.cost, finer=1):>8}"
        )
    notes = (
        f"Held: by how many of {leads.hands} hands, each after its best discard. Best: how often it is "
        f"then the best lead. Cost: the {UNITS[analyst.rank]} that leading it gives up, on average."
    )
    screen.say((notes, "dim"))
    screen.heading("The hands that are kept most often")
    screen.say((f"{'Hand':<14}{'Lead':<6}The cost of the others", "dim"))
    for each in leads.common:
        (best, _), *others = each.costs.items()
        costs = "".join(f"{spell(rank):>2}: {show(analyst.rank, cost, finer=1):<9}" for rank, cost in others)
        screen.say(f"{spell(each.hand):<14}{spell(best):<6}{costs}")
