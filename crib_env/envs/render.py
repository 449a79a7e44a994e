"""A game from one seat, as text or as an image."""

import numpy as np

from crib_env.core.engine import DEAL, OVER
from crib_env.core.view import VIEW, fill_view
from crib_env.errors import unknown
from crib_env.jit import Array, Record
from crib_env.seat import SeatView

RENDER_MODES = ["ansi", "human", "rgb_array"]


def checked_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_MODES:
        raise unknown("render_mode", mode, RENDER_MODES)
    return mode


def seat_view(game: Record, seat: int) -> SeatView:
    view = np.zeros(1, VIEW)[0]
    fill_view(view, game, seat)
    return SeatView.from_core(view)


def render(game: Record, seat: int, mode: str | None) -> str | Array | None:
    """What `seat` may know: as text for `ansi`, printed for `human`, and as an image for `rgb_array`."""
    if checked_render_mode(mode) == "rgb_array":  # the caller may have set it since
        from crib_env.envs.picture import picture  # its libraries are slow to import

        view = seat_view(game, seat)
        return picture(view, ": ".join(_news(game, seat, view)))
    if mode == "human":
        print(_as_text(game, seat), end="\n\n")
    return _as_text(game, seat) if mode == "ansi" else None


def _news(game: Record, seat: int, view: SeatView) -> tuple[str, str]:
    if game["phase"] == OVER:
        return "Result", "won" if game["winner"] == seat else "lost"
    if game["phase"] == DEAL:
        return "Result", "the deal is over"
    return "To move", "discard two cards" if view.discarding else f"play one of {' '.join(view.legal)}"


def _as_text(game: Record, seat: int) -> str:
    view = seat_view(game, seat)
    rows = {
        "Score": f"me {view.my_score}, opp {view.opp_score}, playing to {view.rules.target}",
        "Crib": "mine" if view.dealer else "theirs",
        "Hand": " ".join(view.hand),
        "Thrown": " ".join(view.discards),
        "Starter": view.starter,
        "Played": ", ".join(f"{who} {card}" for who, card in view.played),
        "Count": f"{view.count} ({' '.join(view.pile)})" if view.pile else None,
    }
    rows.update([_news(game, seat, view)])
    return "\n".join(f"{label:<9}{text}" for label, text in rows.items() if text)
