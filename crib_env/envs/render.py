"""A game from one seat, as text or as an image."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from crib_env.cards import pretty
from crib_env.core.engine import DEAL, OVER
from crib_env.core.view import view_of
from crib_env.errors import unknown
from crib_env.jit import Array, Record
from crib_env.seat import SeatView

RENDER_MODES = ["ansi", "human", "rgb_array"]

# The image
WIDTH, HEIGHT = 640, 416  # multiples of 16, as video codecs like them
SHARPNESS = 2  # Pillow's shapes have jagged edges, so they are drawn this much larger and scaled down
CARD_WIDTH, CARD_HEIGHT, PITCH, MARGIN = 50, 70, 56, 20
THEIR_ROW, PLAY_ROW, MY_ROW, SIDE = 76, 182, 288, 514
TRACK_FROM, TRACK_TO = 130, WIDTH - MARGIN - 10
FELT, WOOD, HOLE, PAPER, DIMMED, CHALK = "#1d5c46", "#c99a5b", "#8a6535", "#fffdf6", "#a9bbb0", "#e9f1ea"
BLACK, RED, MINE, THEIRS = "#1d1d1d", "#c22a2a", "#1f4f9c", "#9c2a1f"


def checked_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_MODES:
        raise unknown("render_mode", mode, RENDER_MODES)
    return mode


def render(game: Record, seat: int, mode: str | None) -> str | Array | None:
    """What `seat` may know: as text for `ansi`, printed for `human`, and as an image for `rgb_array`."""
    if checked_render_mode(mode) is None:  # the caller may have set it since
        return None
    view = SeatView.from_core(view_of(game, seat)[0])
    news = _news(game, seat, view)
    if mode == "rgb_array":
        return picture(view, ": ".join(news))
    if mode == "ansi":
        return _as_text(view, news)
    print(_as_text(view, news), end="\n\n")
    return None


def _news(game: Record, seat: int, view: SeatView) -> tuple[str, str]:
    if game["phase"] == OVER:
        return "Result", "won" if game["winner"] == seat else "lost"
    if game["phase"] == DEAL:
        return "Result", "the deal is over"
    return "To move", "discard two cards" if view.discarding else f"play one of {' '.join(view.legal)}"


def _as_text(view: SeatView, news: tuple[str, str]) -> str:
    rows = {
        "Score": f"me {view.my_score}, opp {view.opp_score}, playing to {view.rules.target}",
        "Crib": "mine" if view.dealer else "theirs",
        "Hand": " ".join(view.hand),
        "Thrown": " ".join(view.discards),
        "Starter": view.starter,
        "Played": ", ".join(f"{who} {card}" for who, card in view.played),
        "Count": f"{view.count} ({' '.join(view.pile)})" if view.pile else None,
    }
    rows.update([news])
    return "\n".join(f"{label:<9}{text}" for label, text in rows.items() if text)


def picture(view: SeatView, news: str) -> Array:
    """uint8 of shape (HEIGHT, WIDTH, 3). `news` is the line at the foot."""
    canvas = _Canvas()
    _board(canvas, view)
    held = 6 if view.discarding else 4 - sum(who == "opp" for who, _ in view.played)
    canvas.cards(MARGIN, THEIR_ROW, [None] * held)
    for i, (who, card) in enumerate(view.played):  # each lies nearer to its player
        top = PLAY_ROW + (10 if who == "me" else -10)
        canvas.card(MARGIN + i * PITCH, top, card, dimmed=card not in view.pile)
    canvas.cards(MARGIN, MY_ROW, view.hand, dimmed=set(view.hand) - set(view.legal))
    if view.starter:
        canvas.text(SIDE + PITCH - 6, THEIR_ROW + CARD_HEIGHT / 2, "starter", 13, CHALK, "rm")
        canvas.card(SIDE + PITCH, THEIR_ROW, view.starter)
    if view.played:
        canvas.text(WIDTH - MARGIN, PLAY_ROW + CARD_HEIGHT / 2, f"count {view.count}", 20, CHALK, "rm")
    if view.discards:
        canvas.text(SIDE - 6, MY_ROW + CARD_HEIGHT / 2, "thrown", 13, CHALK, "rm")
        canvas.cards(SIDE, MY_ROW, view.discards, dimmed=set(view.discards))
    canvas.text(MARGIN, HEIGHT - 28, news, 16, CHALK)
    canvas.text(WIDTH - MARGIN, HEIGHT - 28, "my crib" if view.dealer else "their crib", 16, CHALK, "rm")
    return np.array(canvas.image.reduce(SHARPNESS))


def _board(canvas: "_Canvas", view: SeatView) -> None:
    target = view.rules.target
    canvas.box(MARGIN, 12, WIDTH - 2 * MARGIN, 52, WOOD)
    for y, name, score, colour in ((27, "opp", view.opp_score, THEIRS), (49, "me", view.my_score, MINE)):
        canvas.text(MARGIN + 10, y, name, 15, colour)
        canvas.text(TRACK_FROM - 16, y, str(score), 15, colour, "rm")
        pitch = (TRACK_TO - TRACK_FROM) / target
        for hole in (*range(0, target, 5 * -(-target // 300)), target):
            canvas.dot(TRACK_FROM + hole * pitch, y, 2, HOLE)
        canvas.dot(TRACK_FROM + min(score, target) * pitch, y, 7, colour)


class _Canvas:
    def __init__(self) -> None:
        from PIL import Image, ImageDraw  # slow to import

        self.image = Image.new("RGB", (WIDTH * SHARPNESS, HEIGHT * SHARPNESS), FELT)
        self._draw = ImageDraw.Draw(self.image)

    def box(self, x: float, y: float, width: float, height: float, colour: str, radius: float = 6) -> None:
        corners = [SHARPNESS * at for at in (x, y, x + width, y + height)]
        self._draw.rounded_rectangle(corners, SHARPNESS * radius, colour)

    def dot(self, x: float, y: float, radius: float, colour: str) -> None:
        self._draw.ellipse(
            [SHARPNESS * at for at in (x - radius, y - radius, x + radius, y + radius)], colour
        )

    def text(self, x: float, y: float, text: str, size: int, colour: str, anchor: str = "lm") -> None:
        self._draw.text((SHARPNESS * x, SHARPNESS * y), text, colour, _font(SHARPNESS * size), anchor)

    def card(self, x: float, y: float, card: str | None, *, dimmed: bool = False) -> None:
        """None lies face down."""
        self.box(x, y, CARD_WIDTH, CARD_HEIGHT, DIMMED if dimmed else PAPER)
        if card is None:
            self.box(x + 4, y + 4, CARD_WIDTH - 8, CARD_HEIGHT - 8, THEIRS, 3)
            return
        spelled, colour = pretty((card,)), RED if card[1] in "DH" else BLACK
        self.text(x + CARD_WIDTH / 2, y + 20, spelled[:-1], 22, colour, "mm")
        self.text(x + CARD_WIDTH / 2, y + 48, spelled[-1], 28, colour, "mm")

    def cards(self, x: float, y: float, cards: Sequence[str | None], dimmed: set[str] | None = None) -> None:
        for i, card in enumerate(cards):
            self.card(x + i * PITCH, y, card, dimmed=card in (dimmed or ()))


@cache
def _font(size: int) -> Any:
    """Matplotlib brings a font that has the suits."""
    import matplotlib
    from PIL import ImageFont

    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans-Bold.ttf"), size)
