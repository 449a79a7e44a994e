"""`crib count`, which is alone here so that it starts at once."""

from dataclasses import asdict

from typer import Argument

from crib_agents.cli import flags
from crib_agents.cli.flags import option, print_json
from crib_env.cards import Cards, Show, count_hand, pretty


def count(
    cards: list[str] = Argument(help="Four cards, such as 5H 5D 5S JC, or ranks alone: 555J."),
    starter: str = option("--starter CARD", "The card that was cut.", ...),
    crib: bool = option("--crib", "Count as a crib, whose flush needs all five."),
    as_json: bool = flags.JSON,
) -> None:
    """Count a hand or a crib, and list each combination."""
    show = count_hand(" ".join(cards), starter, crib=crib)
    if as_json:
        combinations = [{**asdict(c), "cards": _known(c.cards, show)} for c in show.combinations]
        document = {"total": show.total, **show.parts, "suits_ignored": show.suits_ignored}
        return print_json(document | {"combinations": combinations})
    print(f"{'Crib' if crib else 'Hand'} {_text(show.cards, show)}, starter {_text((show.starter,), show)}")
    for combination in show.combinations:
        print(f"  {combination.kind:<9}{_text(combination.cards, show):<20}{combination.points:>2}")
    print(f"  {'total':<29}{show.total:>2}")
    if show.suits_ignored:
        print(
            "Suits were ignored, so a flush and nobs are not counted. Give every card a suit to count them."
        )


def _known(cards: Cards, show: Show) -> list[str]:
    """The cards without any suits that were made up for them."""
    return [card[0] if show.suits_ignored else card for card in cards]


def _text(cards: Cards, show: Show) -> str:
    return " ".join(_known(cards, show)).replace("T", "10") if show.suits_ignored else pretty(cards)
