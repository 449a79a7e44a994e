"""The web table's server. Its routes serve the table's own page, and are no public interface."""

import json
import mimetypes
import signal
import socket
import webbrowser
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from threading import Lock, Thread
from typing import Annotated, Any
from urllib.parse import urlsplit

import uvicorn
from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from crib_agents.analysis.analyst import Analyst, warm_up
from crib_agents.ui.match import Match
from crib_agents.ui.saves import MAX_GOAL
from crib_agents.ui.web.study import Question
from crib_agents.ui.web.table import StalePageError, WebTable
from crib_env.core.scoring import MAX_SHOW
from crib_env.errors import CribError

MAX_BODY = 4096  # bytes

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}

STATIC = Path(__file__).with_name("static")

LOOPBACK, USUAL_PORT = "127.0.0.1", 8121


def serve(
    match: Match,
    host: str | None,
    port: int | None,
    options: Sequence[str],
    analyst: Analyst,
    *,
    count_own: bool,
    open_browser: bool,
) -> None:
    """Serve the table until Ctrl-C."""
    host = host or LOOPBACK
    table = WebTable(match, options, analyst, count_own=count_own)
    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        print("Setting the table. The first start compiles the roll-outs, which takes a while.", flush=True)
        warm_up()
        address, bound_port = listener.getsockname()[:2]
        name = "localhost" if ip_address(address).is_unspecified else f"[{host}]" if ":" in host else host
        url = f"http://{name}:{bound_port}/"
        if not ip_address(address).is_loopback:
            print("Anyone who can reach this machine can play at this table: it has no password.")
        print(f"The table is at {url} (Ctrl-C closes it)", flush=True)
        if open_browser:
            Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        config = uvicorn.Config(make_app(table, host), log_level="warning", timeout_graceful_shutdown=3)
        uvicorn.Server(config).run([listener])
    print(f"\n{table.match.farewell(options)}")


def listen(host: str, port: int | None) -> socket.socket:
    """A socket on `port`; or without one, on the usual port if that is free and otherwise on any."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if port is None:
        with suppress(OSError):
            return socket.create_server((host, USUAL_PORT), family=family)
    try:
        return socket.create_server((host, port or 0), family=family)
    except OSError as error:
        raise CribError(
            f"Cannot listen on {host}: {error.strerror}. Choose another --port or --host."
        ) from None


class Step(BaseModel, extra="forbid"):
    step: str


class Move(Step):
    cards: list[str]


class Saved(BaseModel, extra="forbid"):
    key: str


class AnalystChoice(BaseModel, extra="forbid"):
    against: str
    rank: str


class NewMatch(BaseModel, extra="forbid"):
    opponent: str
    rules: str
    goal: Annotated[int, Field(ge=1, le=MAX_GOAL)] | None = None


def make_app(table: WebTable, listening_on: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.middleware("http")(Guard(listening_on))
    one_at_a_time = Lock()

    def answer(question: Callable[..., Any], *args: Any) -> Any:
        """One at a time. What only changes the table is answered with its new state."""
        with one_at_a_time:
            return question(*args) or table.state()

    @app.exception_handler(CribError)
    def refuse(_: Request, error: CribError) -> Response:
        return _refusal(str(error), 409 if isinstance(error, StalePageError) else 400)

    @app.exception_handler(RequestValidationError)
    def refuse_form(_: Request, error: RequestValidationError) -> Response:
        """FastAPI's own answer quotes the input, and fails if JSON cannot hold that, as with NaN."""
        faults = [{key: fault[key] for key in ("type", "loc", "msg")} for fault in error.errors()]
        return _refusal(faults, 422)

    @app.get("/api/table")
    def state() -> Any:
        return answer(table.state)

    @app.post("/api/move")
    def move(body: Move) -> Any:
        return answer(table.move, body.step, body.cards)

    @app.post("/api/next")
    def go_on(body: Step) -> Any:
        return answer(table.go_on, body.step)

    @app.post("/api/new")
    def new_match(body: NewMatch) -> Any:
        return answer(table.new_match, body.opponent, body.rules, body.goal)

    @app.post("/api/resume")
    def go_back(body: Saved) -> Any:
        return answer(table.go_back_to, body.key)

    @app.post("/api/analyst")
    def choose_analyst(body: AnalystChoice) -> Any:
        return answer(table.choose_analyst, body.against, body.rank)

    @app.get("/api/hint")
    def hint() -> Any:
        return answer(table.hint)

    @app.get("/api/advice")
    def advice(asked: Annotated[Question, Depends()]) -> Any:
        return answer(table.advice, asked)

    @app.get("/api/claim")
    def claim(frame: int, points: Annotated[int, Query(ge=0, le=MAX_SHOW)]) -> Any:
        return answer(table.claim, frame, points)

    # These take long, so they hold the table only to look at it.
    @app.get("/api/review")
    def review(key: str | None = None) -> Any:
        return table.review(answer(table.game_to_review, key))

    @app.get("/api/games")
    def games(game: str = "", frame: int = 0) -> Any:
        return table.past.listing(answer(table.shown_at, game, frame))

    @app.get("/api/totals")
    def totals(game: str = "", frame: int = 0) -> Any:
        return table.past.totals(answer(table.shown_at, game, frame), table.analyst)

    app.mount("/", StaticFiles(directory=STATIC, html=True))
    return app


def _refusal(detail: object, status: int) -> Response:
    return Response(json.dumps({"detail": detail}), status, media_type="application/json")


class Guard:
    """Lets through only small requests from the table's own page. Any site can send some to loopback."""

    def __init__(self, listening_on: str) -> None:
        self.listening_on = listening_on

    async def __call__(self, request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        refusal = self._refusal(request)
        response = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else await answer(request)
        response.headers.update(_HEADERS)
        return response

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        headers = request.headers
        host = headers.get("host", "")
        if not is_our_host(host, self.listening_on):
            return 403, "Unknown host name. Open the address that crib play printed."
        own_page = headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        follows_link = headers.get("sec-fetch-mode") == "navigate" and request.scope["path"] == "/"
        if headers.get("origin", f"http://{host}") != f"http://{host}" or not (own_page or follows_link):
            return 403, "Requests from other origins are refused."
        if request.method == "POST":
            if headers.get("content-type", "").partition(";")[0].strip() != "application/json":
                return 415, "Send application/json."
            length = headers.get("content-length", "")
            if not length.isdecimal() or int(length) > MAX_BODY or "transfer-encoding" in headers:
                return 413, f"Send at most {MAX_BODY} bytes, with a Content-Length."
        return None


def is_our_host(header: str, listening_on: str) -> bool:
    """Whether a Host header names this server. Someone else's name may have been pointed at our address."""
    try:
        parts = urlsplit(f"//{header}")
        name = parts.hostname or ""
        if parts.netloc != header or "@" in header:
            return False
        if name in ("localhost", listening_on.lower()):
            return True
        return ip_address(name).is_loopback or ip_address(listening_on).is_unspecified
    except ValueError:
        return False


mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and browsers then refuse modules
