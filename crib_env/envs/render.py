"""A game as text, from one seat."""

import numpy as np

from crib_env.core.engine import DEAL, OVER
from crib_env.core.jit import Record
from crib_env.core.view import VIEW, fill_view
from crib_env.errors import CribError, unknown
from crib_env.seat import SeatView

RENDER_MODES = ["ansi", "human"]


class RenderModeError(CribError, TypeError):
    """Stable-Baselines3 asks for `rgb_array` unbidden, and does without it only after a TypeError."""


def checked_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_MODES:
        raise RenderModeError(str(unknown("render_mode", mode, RENDER_MODES)))
    return mode


def seat_view(game: Record, seat: int) -> SeatView:
    view = np.zeros(1, VIEW)[0]
    fill_view(view, game, seat)
    return SeatView.from_core(view)


def render(game: Record, seat: int, mode: str | None) -> str | None:
    """What `seat` may know: returned in the mode `ansi`, and printed in the mode `human`."""
    if mode == "human":
        print(_as_text(game, seat), end="\n\n")
    return _as_text(game, seat) if mode == "ansi" else None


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
    if game["phase"] == OVER:
        rows["Result"] = "won" if game["winner"] == seat else "lost"
    elif game["phase"] == DEAL:
        rows["Result"] = "the deal is over"
    else:
        rows["To move"] = "discard two cards" if view.discarding else f"play one of {' '.join(view.legal)}"
    return "\n".join(f"{label:<9}{text}" for label, text in rows.items() if text)
