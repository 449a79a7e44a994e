"""Keeps other web sites away from the table. Any page open in a browser can send requests to loopback."""

from collections.abc import Awaitable, Callable
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import JSONResponse

MAX_BODY = 4096  # bytes

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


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


class Guard:
    """Middleware that lets through only small requests from the table's own page."""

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
